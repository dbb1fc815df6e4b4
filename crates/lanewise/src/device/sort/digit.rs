//! The bits of a key that one pass sorts by.
//!
//! Keys are never rewritten. Sign and direction are applied to each digit as it is taken out.

use super::Settings;
use crate::cube::*;
use crate::group::DIGIT_BITS;
use crate::op::{KeyKind, Words};
use crate::plan::Parameters;
use crate::{Error, Result};

/// What a kernel must know of its keys when it is translated.
#[derive(Clone, Copy, Debug)]
pub(super) struct KeyLayout {
    pub words: usize,
    pub is_float: bool,
}

#[derive(CubeType)]
pub(super) struct Digit {
    word: u32,
    shift: u32,
    /// Also the greatest digit.
    pub mask: u32,
    /// The bits of the digit to invert; for floats, in a key whose sign bit is clear.
    flip: u32,
    negative_flip: u32,
    #[cube(comptime)]
    key: KeyLayout,
}

impl Digit {
    /// The constants for [`Self::declare`] of each pass. No digit spans two words of a key.
    pub fn passes(settings: &Settings) -> Result<Vec<[u32; 5]>> {
        let (start, end, bits) =
            (settings.bits.start, settings.bits.end, 32 * settings.key_words as u32);
        if start > end || end > bits {
            return Err(Error::BitRange { start, end, bits });
        }
        let direction = if settings.descending { u64::MAX } else { 0 };
        let sign = if settings.kind == KeyKind::Unsigned { 0 } else { 1 << (bits - 1) };
        let mut passes = Vec::new();
        let mut low = start;
        while low < end {
            let width = DIGIT_BITS.min(end - low).min(32 - low % 32);
            let mask = (1 << width) - 1;
            let [flip, negative_flip] =
                [direction ^ sign, !direction].map(|flip| (flip >> low) as u32 & mask);
            passes.push([low / 32, low % 32, mask, flip, negative_flip]);
            low += width;
        }
        if passes.is_empty() {
            // A pass by no bits still moves the keys to the output.
            passes.push([0; 5]);
        }
        Ok(passes)
    }

    pub fn declare(parameters: &mut Parameters, key: KeyLayout) -> DigitExpand {
        let [word, shift, mask, flip, negative_flip] = parameters.constants::<5>();
        DigitExpand { word, shift, mask, flip, negative_flip, key }
    }
}

#[cube]
impl Digit {
    pub fn of(&self, key: Words) -> u32 {
        let top = key.word(comptime!(self.key.words - 1));
        let mut word = top;
        if comptime!(self.key.words > 1) {
            word = select(self.word == 0, key.word(0usize), top);
        }
        let mut flip = self.flip;
        if comptime!(self.key.is_float) {
            flip = select(i32::reinterpret(top) < 0, self.negative_flip, flip);
        }
        ((word >> self.shift) & self.mask) ^ flip
    }
}
