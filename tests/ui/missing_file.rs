keyschema::include_schema!("nowhere.toml");

fn main() {
    ItemPrice::key("sku");
}
