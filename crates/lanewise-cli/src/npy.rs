//! Reading NumPy files.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, TypeChar};
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Seek};
use std::ops::RangeInclusive;
use std::path::Path;

/// NumPy's own limit.
const MAX_HEADER_BYTES: u64 = 10_000;
/// An array of numbers needs two.
const MAX_BRACKETS: usize = 6;

/// A file whose header has been read and found sound.
pub struct Array<'a> {
    path: &'a Path,
    header: NpyHeader,
    /// It stands at the first item.
    reader: BufReader<File>,
}

impl<'a> Array<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Self::open_with(path, 0..=usize::MAX, "")
    }

    /// Opens an array of one dimension, or of none.
    pub fn open_list(path: &'a Path) -> Result<Self> {
        Self::open_with(path, 0..=1, "it must have one")
    }

    pub fn open_matrix(path: &'a Path) -> Result<Self> {
        Self::open_with(path, 2..=2, "it must have two")
    }

    fn open_with(path: &'a Path, dimensions: RangeInclusive<usize>, rule: &str) -> Result<Self> {
        let name = path.display();
        let (header, reader) = open(path).with_context(|| name.to_string())?;
        let (shape, found) = (header.shape(), header.shape().len());
        ensure!(
            dimensions.contains(&found),
            "{name}: the array has {found} dimensions, {shape:?}, and {rule}"
        );
        Ok(Self { path, header, reader })
    }

    pub fn shape(&self) -> &[u64] {
        self.header.shape()
    }

    pub fn path(&self) -> &'a Path {
        self.path
    }

    pub fn len(&self) -> usize {
        self.header.len() as usize
    }

    /// The kind of number and its size in bytes, unless the items are records.
    pub fn number(&self) -> Option<(TypeChar, u64)> {
        let DType::Plain(plain) = self.header.dtype() else { return None };
        Some((plain.type_char(), plain.size_field()))
    }

    pub fn unsupported(&self, supported: &str) -> anyhow::Error {
        let (path, found) = (self.path.display(), self.header.dtype().descr());
        anyhow::anyhow!("{path}: the type {found} is not supported; it must be {supported}")
    }

    /// The items, with the last axis running fastest, whichever way the file has them.
    pub fn read<T: Deserialize + Copy>(self) -> Result<Vec<T>> {
        self.read_by(|header, reader| NpyFile::with_header(header, reader).into_vec())
    }

    /// Any byte but zero is true, as in NumPy. The parser takes only 0 and 1.
    fn read_bools(self) -> Result<Vec<u8>> {
        self.read_by(|header, mut reader| {
            let mut bytes = Vec::new();
            reader.by_ref().take(header.len()).read_to_end(&mut bytes)?;
            let is_whole = bytes.len() as u64 == header.len();
            is_whole.then_some(bytes).ok_or(ErrorKind::UnexpectedEof.into())
        })
    }

    fn read_by<T: Copy>(
        self,
        read: impl FnOnce(NpyHeader, BufReader<File>) -> std::io::Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (shape, strides) = (self.shape().to_vec(), self.header.strides().to_vec());
        let is_by_column = self.header.order() == npyz::Order::Fortran && shape.len() > 1;
        let items =
            read(self.header, self.reader).with_context(|| self.path.display().to_string())?;
        if !is_by_column {
            return Ok(items);
        }
        let stored_at = |index: u64| {
            let step =
                |(rest, at), (len, stride): (&u64, &u64)| (rest / len, at + rest % len * stride);
            shape.iter().zip(&strides).rev().fold((index, 0), step).1 as usize
        };
        Ok((0..items.len() as u64).map(|index| items[stored_at(index)]).collect())
    }

    /// What `convert` makes of each item of a bool or integer array.
    pub fn read_integers<U>(self, convert: impl Fn(i128) -> U) -> Result<Vec<U>> {
        fn each<T: Deserialize + Copy + Into<i128>, U>(
            array: Array,
            convert: impl Fn(i128) -> U,
        ) -> Result<Vec<U>> {
            Ok(array.read::<T>()?.into_iter().map(|item| convert(item.into())).collect())
        }
        match self.number() {
            Some((TypeChar::Bool, 1)) => {
                Ok(self.read_bools()?.into_iter().map(|byte| convert((byte != 0).into())).collect())
            }
            Some((TypeChar::Uint, 1)) => each::<u8, U>(self, convert),
            Some((TypeChar::Uint, 2)) => each::<u16, U>(self, convert),
            Some((TypeChar::Uint, 4)) => each::<u32, U>(self, convert),
            Some((TypeChar::Uint, 8)) => each::<u64, U>(self, convert),
            Some((TypeChar::Int, 1)) => each::<i8, U>(self, convert),
            Some((TypeChar::Int, 2)) => each::<i16, U>(self, convert),
            Some((TypeChar::Int, 4)) => each::<i32, U>(self, convert),
            Some((TypeChar::Int, 8)) => each::<i64, U>(self, convert),
            _ => Err(self.unsupported("bool or an integer type")),
        }
    }
}

/// The parser allocates whatever a header claims, and takes exponential time over nested brackets.
fn header_bytes(reader: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(12).read_to_end(&mut bytes)?;
    let rest = match bytes[..] {
        [b'P', b'K', ..] => {
            bail!("it is a zip archive, such as an .npz, and not a .npy file: unzip it")
        }
        [0x93, .., 1, 0, a, b, _, _] => u64::from(u16::from_le_bytes([a, b])).saturating_sub(2),
        [0x93, .., 2 | 3, 0, a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [0x93, ..] => 0,
        [] => bail!("it is empty, and not a .npy file"),
        _ => bail!(
            "it is not a .npy file: load text such as CSV in NumPy, and write it by numpy.save"
        ),
    };
    ensure!(rest <= MAX_HEADER_BYTES, "its header claims more than {MAX_HEADER_BYTES} bytes");
    reader.take(rest).read_to_end(&mut bytes)?;
    let brackets = bytes.iter().skip(10).filter(|byte| b"([{".contains(byte)).count();
    ensure!(
        brackets <= MAX_BRACKETS,
        "its header describes records or other nested items, which are not supported"
    );
    ensure!(
        !bytes.array_windows().skip(10).any(|pair| matches!(pair, [b'0'..=b'9', b'L'])),
        "its header is from Python 2: load it in NumPy, and save it again"
    );
    Ok(bytes)
}

fn open(path: &Path) -> Result<(NpyHeader, BufReader<File>)> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut reader = BufReader::with_capacity(1 << 20, file);
    let header = match NpyHeader::from_reader(&header_bytes(&mut reader)?[..]) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            bail!("the file is cut off within its header")
        }
        header => {
            header.ok().context("its header is damaged, or has a type that is not a number")?
        }
    };
    let mut lens = header.shape().iter().filter(|&&len| len > 0);
    let is_countable = lens.try_fold(1, |items: u64, &len| items.checked_mul(len)).is_some();
    ensure!(
        is_countable,
        "its header claims a shape of {:?}, with more items than can be counted",
        header.shape()
    );
    if let (true, false, Some(item_bytes)) =
        (metadata.is_file(), header.uses_pickled_array(), header.dtype().num_bytes())
    {
        let held = metadata.len().saturating_sub(reader.stream_position()?);
        let claimed = u128::from(header.len()) * item_bytes as u128;
        ensure!(
            claimed <= held.into(),
            "the file is cut off: its header claims {} items in {claimed} bytes, but {held} bytes follow",
            header.len()
        );
    }
    Ok((header, reader))
}
