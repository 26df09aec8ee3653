//! What this run has left under each target key. It is a hash table in a temporary file, so that memory stays flat.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
};

use tempfile::SpooledTempFile;

use crate::write::{Print, StreamState};

const FIRST_CAPACITY: u64 = 64;
const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

/// Two hashes of a key and a number, of which the first is never 0, and then five words, all 0 if it is empty. A key's
/// entry 0 has its print and the count of its fields with TTLs, and each further one has two of those fields.
type Entry = [u64; 7];
const ENTRY_BYTES: u64 = size_of::<Entry>() as u64;

pub struct Ledger {
    file: SpooledTempFile,
    capacity: u64,
    used: u64,
    hashers: [RandomState; 2],
}

fn read_entry(file: &mut impl Read) -> io::Result<Entry> {
    let mut words = [[0; 8]; 7];
    file.read_exact(words.as_flattened_mut())?;
    Ok(words.map(u64::from_le_bytes))
}

fn empty_table(capacity: u64) -> io::Result<SpooledTempFile> {
    let mut file = SpooledTempFile::new(MAX_BYTES_IN_MEMORY);
    file.set_len(capacity * ENTRY_BYTES).map(|()| file)
}

impl Ledger {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            file: empty_table(FIRST_CAPACITY)?,
            capacity: FIRST_CAPACITY,
            used: 0,
            hashers: Default::default(),
        })
    }

    /// The print of a key that does not exist, unless another was set.
    pub fn get(&mut self, key: &[u8]) -> io::Result<Print> {
        let [.., digest, expires_at, stream, claim_times, fields] = self.find(self.id(key, 0))?.1;
        let mut fading = Vec::new();
        for number in 1..=fields.div_ceil(2) {
            let [.., a, b, c, d, _] = self.find(self.id(key, number))?.1;
            fading.extend([(a.cast_signed(), b), (c.cast_signed(), d)]);
        }
        fading.truncate(fields as usize);
        let stream = StreamState { digest: stream, claim_times: claim_times.cast_signed() };
        Ok(Print { digest, expires_at: expires_at.cast_signed(), stream, fading })
    }

    pub fn set(&mut self, key: &[u8], print: &Print) -> io::Result<()> {
        let (fields, stream) = (print.fading.len() as u64, print.stream);
        let head = [
            print.digest,
            print.expires_at.cast_unsigned(),
            stream.digest,
            stream.claim_times.cast_unsigned(),
            fields,
        ];
        let [.., earlier_fields] = self.store(self.id(key, 0), head)?;
        // This also empties the entries that are no longer needed.
        let mut words = print.fading.iter().flat_map(|&(time, digest)| [time.cast_unsigned(), digest]);
        for number in 1..=earlier_fields.max(fields).div_ceil(2) {
            let [a, b, c, d] = [(); 4].map(|()| words.next().unwrap_or(0));
            self.store(self.id(key, number), [a, b, c, d, 0])?;
        }
        Ok(())
    }

    fn id(&self, key: &[u8], number: u64) -> [u64; 2] {
        [self.hashers[0].hash_one((key, number)).max(1), self.hashers[1].hash_one((key, number))]
    }

    /// Returns what was there.
    fn store(&mut self, [first, second]: [u64; 2], [a, b, c, d, e]: [u64; 5]) -> io::Result<Entry> {
        if self.used * 2 >= self.capacity {
            self.rebuild()?;
        }
        self.put([first, second, a, b, c, d, e])
    }

    /// The place of the entry for `id`, or else the free place where it belongs, and what is there.
    fn find(&mut self, id: [u64; 2]) -> io::Result<(SeekFrom, Entry)> {
        let mut index = id[0] % self.capacity;
        loop {
            let place = SeekFrom::Start(index * ENTRY_BYTES);
            self.file.seek(place)?;
            let entry = read_entry(&mut self.file)?;
            if entry[0] == 0 || entry[..2] == id {
                return Ok((place, entry));
            }
            index = (index + 1) % self.capacity;
        }
    }

    fn put(&mut self, entry: Entry) -> io::Result<Entry> {
        let (place, earlier) = self.find([entry[0], entry[1]])?;
        self.used += u64::from(earlier[0] == 0);
        self.file.seek(place)?;
        self.file.write_all(entry.map(u64::to_le_bytes).as_flattened()).map(|()| earlier)
    }

    /// Makes room, and drops the keys that are gone.
    fn rebuild(&mut self) -> io::Result<()> {
        let (mut old, places) =
            (BufReader::new(std::mem::replace(&mut self.file, empty_table(0)?)), self.capacity);
        let mut for_each_key = |visit: &mut dyn FnMut(Entry) -> io::Result<()>| {
            old.rewind()?;
            (0..places).try_for_each(|_| {
                read_entry(&mut old)
                    .and_then(|entry| if entry[2..] == [0; 5] { Ok(()) } else { visit(entry) })
            })
        };
        let mut keys = 0;
        for_each_key(&mut |_| {
            keys += 1;
            Ok(())
        })?;
        (self.capacity, self.used) = (FIRST_CAPACITY.max(keys * 4), 0);
        self.file = empty_table(self.capacity)?;
        for_each_key(&mut |entry| self.put(entry).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_map_also_once_it_is_in_a_file() {
        let (mut ledger, mut map, mut rng) =
            (Ledger::new().unwrap(), HashMap::new(), fastrand::Rng::with_seed(22));
        for _ in 0..80_000 {
            let key = rng.u32(..60_000).to_le_bytes();
            assert_eq!(ledger.get(&key).unwrap(), map.get(&key).cloned().unwrap_or_default());
            let stored = Print {
                digest: rng.u64(..2),
                expires_at: rng.i64(..),
                stream: StreamState { digest: rng.u64(..), claim_times: rng.i64(..) },
                fading: (0..rng.u8(..8).saturating_sub(3)).map(|_| (rng.i64(1..), rng.u64(..))).collect(),
            };
            let print = if rng.u8(..5) == 0 { Print::default() } else { stored };
            ledger.set(&key, &print).unwrap();
            map.insert(key, print);
        }
        assert!(ledger.file.is_rolled());
    }
}
