//! The word-wise paths of encoding against plain ones.

use keyschema_runtime::__private::{Bytes, integer};

#[test]
fn parts_of_any_lengths_are_joined() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let longest = rng.usize(1..40);
        let parts: Vec<Vec<u8>> =
            (0..rng.usize(..6)).map(|_| (0..rng.usize(..=longest)).map(|_| rng.u8(..)).collect()).collect();
        assert_eq!(*Bytes::concat(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>()), parts.concat());
    }
}

#[test]
fn integers_are_written_as_they_display() {
    let mut rng = fastrand::Rng::with_seed(2);
    // Each group of four digits is worked out alone, so these cover every case of one.
    let groups = (0..10_000).map(|four: i128| four * 1_0001_0001_0001).chain(0..10_000);
    let edges = (0..39).flat_map(|power| [10_i128.pow(power) - 1, 10_i128.pow(power)]);
    for value in groups.chain(edges).chain((0..100_000).map(|_| rng.i128(..) >> rng.u32(..128))) {
        assert_eq!(*integer(value), *value.to_string().as_bytes());
    }
}
