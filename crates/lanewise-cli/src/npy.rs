//! Reading NumPy files.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, TypeChar};
use std::fs::File;
use std::io::{BufReader, ErrorKind, Seek};
use std::path::Path;

/// A file whose header has been read and found sound.
pub struct Array<'a> {
    path: &'a Path,
    file: NpyFile<BufReader<File>>,
}

impl<'a> Array<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Ok(Self { path, file: open(path).with_context(|| path.display().to_string())? })
    }

    pub fn len(&self) -> usize {
        self.file.len() as usize
    }

    /// The kind of number and its size in bytes, unless the items are records.
    pub fn number(&self) -> Option<(TypeChar, u64)> {
        let DType::Plain(plain) = self.file.dtype() else { return None };
        Some((plain.type_char(), plain.size_field()))
    }

    pub fn unsupported(&self, supported: &str) -> anyhow::Error {
        let (path, found) = (self.path.display(), self.file.dtype().descr());
        anyhow::anyhow!("{path}: the type {found} is not supported; it must be {supported}")
    }

    pub fn read<T: Deserialize>(self) -> Result<Vec<T>> {
        self.file.into_vec().with_context(|| self.path.display().to_string())
    }

    /// Whether each item is not zero.
    pub fn read_flags(self) -> Result<Vec<bool>> {
        fn not_zero<T: Deserialize + Default + PartialEq>(array: Array) -> Result<Vec<bool>> {
            Ok(array.read::<T>()?.into_iter().map(|flag| flag != T::default()).collect())
        }
        match self.number() {
            Some((TypeChar::Bool, 1)) => self.read(),
            Some((TypeChar::Uint, 1)) => not_zero::<u8>(self),
            Some((TypeChar::Uint, 2)) => not_zero::<u16>(self),
            Some((TypeChar::Uint, 4)) => not_zero::<u32>(self),
            Some((TypeChar::Uint, 8)) => not_zero::<u64>(self),
            Some((TypeChar::Int, 1)) => not_zero::<i8>(self),
            Some((TypeChar::Int, 2)) => not_zero::<i16>(self),
            Some((TypeChar::Int, 4)) => not_zero::<i32>(self),
            Some((TypeChar::Int, 8)) => not_zero::<i64>(self),
            _ => Err(self.unsupported("bool or an integer type")),
        }
    }
}

fn open(path: &Path) -> Result<NpyFile<BufReader<File>>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut reader = BufReader::with_capacity(1 << 20, file);
    let header = match NpyHeader::from_reader(&mut reader) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            bail!("the file is cut off within its header")
        }
        header => header.context("not a .npy file that can be read")?,
    };
    let shape = header.shape();
    ensure!(
        shape.len() <= 1,
        "the array has {} dimensions, {shape:?}, and only one is supported",
        shape.len()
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
    Ok(NpyFile::with_header(header, reader))
}
