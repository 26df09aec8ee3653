//! What this run has left under each target key. It is a hash table in a temporary file, so that memory stays flat.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
};

use tempfile::SpooledTempFile;

use crate::write::Print;

const FIRST_CAPACITY: u64 = 64;
const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

/// Two hashes of the key, of which the first is never 0, and then the print.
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
        let (_, [_, _, digest, expires_at, fades_at, lasting, flags]) = self.find(self.id(key))?;
        let (expires_at, fades_at) = (expires_at.cast_signed(), fades_at.cast_signed());
        Ok(Print {
            digest,
            expires_at,
            fades_at,
            lasting,
            is_stream: flags & 1 != 0,
            is_shallow: flags & 2 != 0,
        })
    }

    pub fn set(&mut self, key: &[u8], print: Print) -> io::Result<()> {
        if self.used * 2 >= self.capacity {
            self.rebuild()?;
        }
        let ([first, second], flags) =
            (self.id(key), u64::from(print.is_stream) | u64::from(print.is_shallow) << 1);
        self.put([
            first,
            second,
            print.digest,
            print.expires_at.cast_unsigned(),
            print.fades_at.cast_unsigned(),
            print.lasting,
            flags,
        ])
    }

    fn id(&self, key: &[u8]) -> [u64; 2] {
        [self.hashers[0].hash_one(key).max(1), self.hashers[1].hash_one(key)]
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

    fn put(&mut self, entry: Entry) -> io::Result<()> {
        let (place, earlier) = self.find([entry[0], entry[1]])?;
        self.used += u64::from(earlier[0] == 0);
        self.file.seek(place)?;
        self.file.write_all(entry.map(u64::to_le_bytes).as_flattened())
    }

    /// Makes room, and drops the keys that are gone.
    fn rebuild(&mut self) -> io::Result<()> {
        let (mut old, places) =
            (BufReader::new(std::mem::replace(&mut self.file, empty_table(0)?)), self.capacity);
        let mut for_each_key = |visit: &mut dyn FnMut(Entry) -> io::Result<()>| {
            old.rewind()?;
            (0..places).try_for_each(|_| {
                read_entry(&mut old).and_then(|entry| if entry[2] == 0 { Ok(()) } else { visit(entry) })
            })
        };
        let mut keys = 0;
        for_each_key(&mut |_| {
            keys += 1;
            Ok(())
        })?;
        (self.capacity, self.used) = (FIRST_CAPACITY.max(keys * 4), 0);
        self.file = empty_table(self.capacity)?;
        for_each_key(&mut |entry| self.put(entry))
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
            assert_eq!(ledger.get(&key).unwrap(), map.get(&key).copied().unwrap_or_default());
            let stored = Print {
                digest: rng.u64(1..),
                expires_at: rng.i64(..),
                fades_at: rng.i64(..),
                lasting: rng.u64(..),
                is_stream: rng.bool(),
                is_shallow: rng.bool(),
            };
            let print = if rng.u8(..5) == 0 { Print::default() } else { stored };
            ledger.set(&key, print).unwrap();
            map.insert(key, print);
        }
        assert!(ledger.file.is_rolled());
    }
}
