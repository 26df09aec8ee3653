use keyschema::redis::{Connection, SetMerge, SortedSetMerge, delete_many, get_many, set_many};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn batches(con: &mut Connection, item: ItemCard, session_ids: Vec<String>) {
    let _ = delete_many(con, &session_ids);
    let _ = get_many::<u8>(con, [item.item_queue()]);
    let _ = set_many(con, [(item.item_places(), 1)]);
    let _ = SetMerge::union([item.item_places()]);
    let _ = SortedSetMerge::union([item.item_price()]);
}

fn main() {}
