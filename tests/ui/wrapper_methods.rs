use std::{ops::Deref, sync::Arc};

use keyschema::{Key, redis::{atomic, command}};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

#[derive(Clone, Copy)]
struct Listing<'a>(&'a ItemCard);

impl Deref for Listing<'_> {
    type Target = ItemCard;

    fn deref(&self) -> &ItemCard {
        self.0
    }
}

impl Listing<'_> {
    fn item_stock(&self) -> Key<ItemStock> {
        ItemStock::key("another").unwrap()
    }

    fn item_review(self, id: u64) -> Key<ItemReview> {
        ItemReview::key("another", id).unwrap()
    }

    fn item_queue(&mut self) -> Key<ItemQueue> {
        ItemQueue::key("another").unwrap()
    }
}

fn calls(listing: Listing, borrowed: &Listing, shared: Arc<Listing>, boxed: Box<Listing>) {
    command!(DEL(listing.item_price(), listing.item_stock()));
    command!(DEL(borrowed.item_price(), borrowed.item_review(1)));
    atomic!(INCR(shared.item_price()), INCR(shared.item_stock()));
    command!(DEL(boxed.item_price(), boxed.item_queue()));
}

fn main() {}
