//! Lets cudarc allocate and read the structs that operations write.

use super::{ActiveBin, BinInfo, BinSummary, Tally};
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

macro_rules! plain_data {
    ($($name:ty),*) => {$(
        // SAFETY: it is `Pod`.
        unsafe impl DeviceRepr for $name {}
        // SAFETY: it is `Pod`.
        unsafe impl ValidAsZeroBits for $name {}
    )*};
}

plain_data!(Tally, BinInfo, ActiveBin, BinSummary);
