use keyschema::redis::command;

keyschema::include_schema!("module_types.toml");

fn calls(user: User, other: User) {
    command!(JSON.GET(user.visits(), "$"));
    command!(GET(user.cart()));
    command!(BF.ADD(user.today(), 1));
    command!(JSON.MSET(user.cart(), "$", 1, other.cart(), "$", 2));
    command!(JSON.SETT(user.cart(), "$", 1));
    command!(FT.SEARCH(user.cart(), "*"));
}

fn main() {}
