//! Steps through Avro's binary encoding. No length or count in it is believed before its bytes are there.

use std::num::NonZeroU64;

use super::plan::{Member, Plan, Stretch, Type};
use crate::limits::MAX_VALUE_DEPTH;

/// A value of no bytes, such as an empty record, can be repeated for ever. So the members and items of a value are
/// counted, and each byte of the value allows this many.
const STEPS_PER_BYTE: usize = 8;

pub struct Cursor<'a> {
    pub plan: &'a Plan,
    pub bytes: &'a [u8],
    pub at: usize,
    steps_left: usize,
    depth_left: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(plan: &'a Plan, bytes: &'a [u8]) -> Self {
        let steps_left = bytes.len().saturating_mul(STEPS_PER_BYTE).saturating_add(1024 + 2 * plan.members.len());
        Self { plan, bytes, at: 0, steps_left, depth_left: MAX_VALUE_DEPTH }
    }

    /// Bytes that are left over mean that the schema is not the writer's.
    pub fn finish(self) -> Option<()> {
        (self.at == self.bytes.len()).then_some(())
    }

    #[inline(always)]
    pub fn integer(&mut self) -> Option<i64> {
        let zigzag = match self.bytes.get(self.at) {
            Some(&byte @ ..0x80) => {
                self.at += 1;
                byte.into()
            }
            _ => self.varint_of_one_word().or_else(|| self.any_varint())?,
        };
        Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    /// Closes the gaps between up to eight groups of seven bits: in pairs, then fours, then all.
    #[inline(always)]
    fn varint_of_one_word(&mut self) -> Option<u64> {
        let word = u64::from_le_bytes(*self.bytes.get(self.at..)?.first_chunk()?);
        let ends = NonZeroU64::new(!word & 0x8080_8080_8080_8080)?;
        self.at += ends.trailing_zeros() as usize / 8 + 1;
        let word = word & (ends.get() ^ (ends.get() - 1));
        let pairs = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
        let fours = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
        Some(fours & 0x0fff_ffff | (fours & 0x0fff_ffff_0000_0000) >> 4)
    }

    #[inline(always)]
    fn any_varint(&mut self) -> Option<u64> {
        let (mut zigzag, mut rest) = (0, self.bytes.get(self.at..)?.iter());
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *rest.next()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                self.at = self.bytes.len() - rest.len();
                return Some(zigzag);
            }
        }
        None
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    /// Reads a string, or bytes.
    #[inline(always)]
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.integer()?.try_into().ok()?;
        self.take(length)
    }

    #[inline(always)]
    pub fn boolean(&mut self) -> Option<bool> {
        self.take(1).filter(|byte| byte[0] <= 1).map(|byte| byte[0] == 1)
    }

    /// Reads which branch of a union, or which symbol of an enum, this is.
    #[inline(always)]
    pub fn choice(&mut self, among: Stretch) -> Option<&'a Member> {
        self.plan.members(among).get(usize::try_from(self.integer()?).ok()?)
    }

    /// Returns the type of the next value: for a union, that of its branch.
    #[inline(always)]
    pub fn resolve(&mut self, declared: Type) -> Option<Type> {
        match declared {
            Type::Union(branches) => Some(self.plan.get(self.choice(branches)?.of)),
            plain => Some(plain),
        }
    }

    /// Steps over a value whose type is resolved.
    #[inline(always)]
    pub fn skip(&mut self, resolved: Type) -> Option<()> {
        match resolved {
            Type::Null => Some(()),
            Type::Integer => self.integer().map(drop),
            Type::Bytes | Type::String => self.counted().map(drop),
            _ => self.skip_rarer(resolved),
        }
    }

    /// Calls `read` for each of a record's fields.
    pub fn fields(&mut self, fields: Stretch, mut read: impl FnMut(&mut Self, &Member) -> Option<()>) -> Option<()> {
        let fields = self.plan.members(fields);
        self.nested(|this| {
            this.steps_left = this.steps_left.checked_sub(fields.len())?;
            fields.iter().try_for_each(|field| read(this, field))
        })
    }

    /// Calls `read` for each item of an array or a map.
    pub fn items(&mut self, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.nested(|this| {
            loop {
                let count = this.integer()?;
                match count {
                    0 => return Some(()),
                    // The block's size follows, which the items show anyway.
                    ..0 => this.integer().map(drop)?,
                    _ => {}
                }
                let count = count.unsigned_abs().try_into().ok()?;
                this.steps_left = this.steps_left.checked_sub(count)?;
                (0..count).try_for_each(|_| read(this))?;
            }
        })
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth_left = self.depth_left.checked_sub(1)?;
        read(self)?;
        self.depth_left += 1;
        Some(())
    }

    fn skip_rarer(&mut self, resolved: Type) -> Option<()> {
        let skip = |this: &mut Self, id| this.resolve(this.plan.get(id)).and_then(|resolved| this.skip(resolved));
        match resolved {
            Type::Boolean => self.boolean().map(drop),
            Type::Float => self.take(4).map(drop),
            Type::Double => self.take(8).map(drop),
            Type::Fixed(size) => self.take(size as usize).map(drop),
            Type::Enum(symbols) => self.choice(symbols).map(drop),
            Type::Array(item) => self.items(|this| skip(this, item)),
            Type::Map(item) => self.items(|this| this.counted().and_then(|_| skip(this, item))),
            Type::Record(fields) => self.fields(fields, |this, field| skip(this, field.of)),
            // Avro allows no union straight inside another, and `skip` takes the rest.
            Type::Union(_) | Type::Null | Type::Integer | Type::Bytes | Type::String => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_varint_in_one_word_reads_as_it_does_byte_by_byte() {
        let (plan, mut random) = (Plan::default(), fastrand::Rng::with_seed(1));
        for length in (1..=8).cycle().take(5_000) {
            let mut bytes: [u8; 9] = std::array::from_fn(|at| random.u8(..) | if at < length { 0x80 } else { 0 });
            bytes[length - 1] &= 0x7f;
            let [mut fast, mut plain] = [(); 2].map(|()| Cursor::new(&plan, &bytes));
            assert_eq!((fast.varint_of_one_word(), fast.at), (plain.any_varint(), length));
        }
    }
}
