//! A shop's keys, from `schemas/shop.toml`.
//!
//! `cargo run -p examples --example shop` shows them. With `-- redis://HOST:PORT` it also writes and reads them
//! there, on a cluster or a standalone server. It overwrites those keys and deletes them at the end,
//! with all others of its two users. Only its library of functions stays.

use std::{error::Error, io::Write, time::Duration};

use keyschema::{
    Key, Placement,
    redis::{
        Connection, SetMerge, SortedSetMerge, atomic, command, connect, delete_many, load_many, store,
        store_many,
    },
};

mod keys {
    keyschema::include_schema!("../schemas/shop.toml");
}
use keys::{FlashSale, Friends, ItemCard, Leaderboard, Order, Profile, Redpacket, Storefront, User, Window};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const BIG_SHOP: u64 = 42;
const SKUS: [&str; 3] = ["tea", "cups", "kettle"];

/// `println!` panics when piped into `head`. This goes on, so the keys still get deleted.
macro_rules! say {
    ($($text:tt)*) => { drop(writeln!(std::io::stdout(), $($text)*)) };
}

fn main() -> Result {
    show_keys()?;
    let Some(url) = std::env::args().nth(1) else {
        say!(
            "\nTo write and read these keys too: cargo run -p examples --example shop -- redis://127.0.0.1:6379"
        );
        return Ok(());
    };
    use_keys(&mut connect(url)?)
}

fn show_keys() -> Result {
    fn line<F>(key: Key<F>) -> String {
        format!("  {key:<32} slot {}", key.slot())
    }
    let show = |title: &str, lines: &[String]| say!("{title}\n{}", lines.join("\n"));

    let (item, sale) = (ItemCard::new("sku123")?, FlashSale::new("sku123")?);
    let (packet, user, order) = (Redpacket::new(888), User::new(1001), Order::new(20240001));
    show("item card", &[line(item.item_base()), line(item.item_price()), line(item.item_stock())]);
    show("flash sale", &[line(sale.sale_stock()), line(sale.sale_orders())]);
    show("red packet", &[line(packet.redpacket_stock()), line(packet.redpacket_users())]);
    show("user", &[line(user.user_name()), line(user.user_age())]);
    show(
        "order",
        &[
            line(order.order_items()),
            line(order.order_status()),
            line(order.order_logistics()),
            line(order.order_audit()),
        ],
    );
    show("profiles, spread on purpose", &[1001, 1002].map(|id| line(Profile::key(id))));
    show("friends, spread on purpose", &[1001, 1002].map(|id| line(Friends::key(id))));
    for (title, is_hot) in [("a shop", false), ("the same shop, turned hot", true)] {
        show(title, &shop_items(BIG_SHOP, is_hot)?.into_iter().map(line).collect::<Vec<_>>());
    }
    if let Err(error) = ItemCard::new("}sku") {
        say!("a value that would lose the tag\n  {error}");
    }
    Ok(())
}

fn shop_items(shop_id: u64, is_hot: bool) -> Result<Vec<Key<keys::ShopItem>>> {
    let shop = Storefront::place(shop_id, is_hot);
    let key = |sku: &&str| match &shop {
        Placement::Together(shop) => shop.shop_item(sku),
        Placement::Spread(shop) => shop.shop_item(sku),
    };
    Ok(SKUS.iter().map(key).collect::<std::result::Result<_, _>>()?)
}

fn use_keys(con: &mut Connection) -> Result {
    say!();
    item_card(con)?;
    order(con)?;
    giveaways(con)?;
    social(con)?;
    storefronts(con)
}

/// Keys of one group value go into one command.
fn item_card(con: &mut Connection) -> Result {
    let item = ItemCard::new("sku123")?;
    command!(SET(item.item_base(), "Green tea", "EX", keys::ItemBase::TTL)).exec(con)?;
    store(con, &item.item_price(), &450)?;
    store(con, &item.item_stock(), &12)?;
    let (title, price, stock): (String, u64, u32) =
        command!(MGET(item.item_base(), item.item_price(), item.item_stock())).query(con)?;
    say!("item card: {title}, {price} cents, {stock} in stock");
    Ok(command!(DEL(item.item_base(), item.item_price(), item.item_stock())).exec(con)?)
}

/// Or into one transaction.
fn order(con: &mut Connection) -> Result {
    let order = Order::new(20240001);
    let (audit,): (Vec<String>,) = atomic!(
        HSET(order.order_items(), "sku123", 2).ignore(),
        SET(order.order_status(), "shipped", "EX", keys::OrderStatus::TTL).ignore(),
        HSET(order.order_logistics(), "tracking", "SF1001").ignore(),
        RPUSH(order.order_audit(), "paid", "shipped").ignore(),
        LRANGE(order.order_audit(), 0, -1),
    )
    .query(con)?;
    say!("order: {}", audit.join(", then "));
    Ok(command!(DEL(order.order_items(), order.order_status(), order.order_logistics(), order.order_audit()))
        .exec(con)?)
}

/// Or into a script or a function, where a write depends on a read.
fn giveaways(con: &mut Connection) -> Result {
    let packet = Redpacket::new(888);
    store(con, &packet.redpacket_stock(), &100)?;
    let (first, second) = (packet.grab(1001, 5).invoke(con)?, packet.grab(1001, 5).invoke(con)?);
    say!("red packet: the first grab gave {first} (won), the second {second} (won before)");
    command!(DEL(packet.redpacket_stock(), packet.redpacket_users())).exec(con)?;

    let sale = FlashSale::new("sku123")?;
    store(con, &sale.sale_stock(), &10)?;
    let left = sale.deduct(1001, 3).invoke(con)?;
    let refunded = sale.refund(1001, Duration::from_secs(600)).invoke(con)?;
    say!("flash sale: {left} left, until {} came back", refunded.unwrap_or(0));
    Ok(command!(DEL(sale.sale_stock(), sale.sale_orders())).exec(con)?)
}

/// Keys of different users share no slot, and are combined on the client.
fn social(con: &mut Connection) -> Result {
    let profiles = [1001, 1002, 1003].map(Profile::key);
    store_many(con, profiles.iter().zip(["tea lover", "cup collector"]))?;
    say!("profiles: {:?}", load_many(con, &profiles)?);

    let friends = [1001, 1002].map(Friends::key);
    command!(SADD(friends[0], [1003, 1004, 1005].as_slice())).exec(con)?;
    command!(SADD(friends[1], [1004, 1005, 1006].as_slice())).exec(con)?;
    say!("mutual friends: {:?}", SetMerge::intersection(&friends).query::<u64>(con)?);
    for user_id in [1001, 1002] {
        say!("erased user {user_id}: {} keys", keys::UserIdKeys::of(user_id).delete(con)?);
    }

    let boards = [Window::Week, Window::Month].map(Leaderboard::key);
    command!(ZADD(boards[0], 30, 1001, 10, 1002)).exec(con)?;
    command!(ZADD(boards[1], 40, 1001, 200, 1003)).exec(con)?;
    let mut merged: Vec<(u64, f64)> = SortedSetMerge::union(&boards).weights([1.0, 0.25]).query(con)?;
    merged.reverse();
    say!("leaderboard: {merged:?}");
    Ok(delete_many(con, boards)?)
}

/// The items on a shop's page. A hot shop's are read from all nodes, and then kept for a moment.
fn shop_page(
    con: &mut Connection,
    cache: &moka::sync::Cache<u64, Vec<Option<String>>>,
    shop_id: u64,
) -> Result<Vec<Option<String>>> {
    match Storefront::place(shop_id, shop_id == BIG_SHOP) {
        Placement::Together(shop) => Ok(command!(MGET(for sku in SKUS {
            shop.shop_item(sku)?
        }))
        .query(con)?),
        Placement::Spread(shop) => {
            let keys =
                SKUS.iter().map(|sku| shop.shop_item(sku)).collect::<std::result::Result<Vec<_>, _>>()?;
            Ok(cache.try_get_with(shop_id, || load_many(con, keys))?)
        }
    }
}

fn storefronts(con: &mut Connection) -> Result {
    let cache = moka::sync::Cache::builder().max_capacity(100).time_to_live(Duration::from_secs(30)).build();
    for shop_id in [7, BIG_SHOP] {
        let items = shop_items(shop_id, shop_id == BIG_SHOP)?;
        store_many(con, items.iter().zip(SKUS))?;
        let listed = shop_page(con, &cache, shop_id)?.iter().flatten().count();
        delete_many(con, &items)?;
        let still = shop_page(con, &cache, shop_id)?.iter().flatten().count();
        say!("shop {shop_id}: {listed} items, and {still} from the local cache once they are deleted");
    }
    Ok(())
}
