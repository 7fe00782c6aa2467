//! The hash function of defuse's maps.

/// `fxhash`, with its best bits moved to where a table looks first.
///
/// The low bits of its product depend only on the low bits of the key, so on its own it gives one
/// bucket to all of `left1000` to `left9999`, and to all multiples of a power of two.
#[derive(Clone, Debug, Default)]
pub struct Hasher(fxhash::FxHasher64);

macro_rules! forward {
    ($($method:ident($input:ty);)*) => {$(
        #[inline]
        fn $method(&mut self, input: $input) {
            self.0.$method(input);
        }
    )*};
}

impl std::hash::Hasher for Hasher {
    forward! {
        write(&[u8]);
        write_u8(u8);
        write_u16(u16);
        write_u32(u32);
        write_u64(u64);
        write_usize(usize);
    }

    #[inline]
    fn finish(&self) -> u64 {
        // A second round spreads the key's last bytes, which reach only the top of the first product.
        let mut mixer = fxhash::FxHasher64::default();
        mixer.write_u64(self.0.finish().rotate_left(32));
        mixer.finish().rotate_left(26)
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, Hash};

    fn buckets_used<T: Hash>(keys: impl Iterator<Item = T>) -> usize {
        let bucket = |key| crate::BuildHasher::default().hash_one(key) % 4096;
        keys.map(bucket).collect::<std::collections::BTreeSet<_>>().len()
    }

    #[test]
    fn keys_that_differ_only_at_the_end_are_spread() {
        assert!(buckets_used((1000..5096).map(|number| format!("left{number}").into_bytes())) > 2000);
        assert!(buckets_used((0..4096u64).map(|number| number << 52)) > 2000);
        assert!(buckets_used(0..4096u32) > 2000);
    }
}
