//! Keys of up to 62 bytes stay off the heap.

use std::hint::black_box;

keyschema::include_schema!("tests/allocations.toml");

fn allocations<T>(work: impl FnOnce() -> T) -> u64 {
    allocation_counter::measure(|| drop(black_box(work()))).count_total
}

#[test]
fn short_keys_do_not_allocate() {
    let long = "x".repeat(63);
    for len in 1..=60 {
        assert_eq!(allocations(|| Plain::key(&long[..len]).map(|key| (key.slot(), key.clone()))), 0, "{len}");
    }
    assert_eq!(Plain::key(&long[..60]).unwrap().as_bytes().len(), 62);
    assert_eq!(allocations(|| Plain::key(&long[..61])), 1);

    let (escapes, address) = (":".repeat(20), "2001:db8:1111:2222:3333:4444:5555:6666".parse().unwrap());
    assert_eq!(
        allocations(|| (
            Escaped::key(&escapes),
            Numbers::key(i128::MIN, 7),
            Address::key(address),
            Token::key(uuid::Uuid::max())
        )),
        0
    );
    assert_eq!(
        allocations(|| Pair::new(&long[..40], 12345678).map(|pair| (
            pair.slot(),
            pair.left(),
            pair.right(b"raw")
        ))),
        0
    );
}

#[test]
fn keys_and_values_of_any_length_keep_their_bytes() {
    for len in 1..200 {
        let value: String = ('a'..='z').cycle().take(len).collect();
        let pair = Pair::new(&value, 1).unwrap();
        assert_eq!(pair.right(value.as_bytes()).to_string(), format!("r{{{value}:1}}{value}"));
        assert_eq!(pair.slot(), keyschema::slot(format!("{value}:1")));
        assert_eq!(Escaped::key(&format!("{value}%")).to_string(), format!("e:{value}%25"));
    }
    let mut number = 0_u128;
    for _ in 0..39 {
        for near in
            [number / 10 * 10, number, number + 1].into_iter().filter_map(|near| u64::try_from(near).ok())
        {
            assert_eq!(Pair::new("a", near).unwrap().left().to_string(), format!("l{{a:{near}}}"));
        }
        assert_eq!(Numbers::key(-(number as i128), 0).to_string(), format!("n:{}:00000", -(number as i128)));
        number = number.saturating_mul(10).saturating_add(9);
    }
}
