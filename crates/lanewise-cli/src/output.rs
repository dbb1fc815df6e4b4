//! Files that appear whole or not at all.

use anyhow::{Context, Result, ensure};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

type Staged<'a> = BufWriter<&'a mut File>;

/// Files written beside their destinations, which none replaces until all are complete.
#[derive(Default)]
pub struct Outputs(Vec<(NamedTempFile, PathBuf)>);

impl Outputs {
    /// A one-dimensional array.
    pub fn array<T: AutoSerialize>(self, path: &Path, items: &[T]) -> Result<Self> {
        self.shaped(path, &[items.len() as u64], items)
    }

    pub fn text(self, path: &Path, text: &str) -> Result<Self> {
        self.stage(path, |file| Ok(file.write_all(text.as_bytes())?))
    }

    /// A PNG of RGBA words, red lowest.
    pub fn picture(self, path: &Path, width: u32, height: u32, pixels: &[u32]) -> Result<Self> {
        let write = |file: &mut Staged| {
            let mut encoder = png::Encoder::new(file, width, height);
            encoder.set_color(png::ColorType::Rgba);
            encoder.set_compression(png::Compression::Fast);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(bytemuck::cast_slice(pixels))?;
            Ok(writer.finish()?)
        };
        self.stage(path, write)
    }

    pub fn commit(self) -> Result<()> {
        for (file, destination) in self.0 {
            file.persist(&destination).with_context(|| destination.display().to_string())?;
        }
        Ok(())
    }

    pub fn shaped<T: AutoSerialize>(self, path: &Path, shape: &[u64], items: &[T]) -> Result<Self> {
        let write = |file: &mut Staged| {
            let mut writer =
                WriteOptions::<T>::new().default_dtype().shape(shape).writer(file).begin_nd()?;
            items.iter().try_for_each(|item| writer.push(item))?;
            Ok(writer.finish()?)
        };
        self.stage(path, write)
    }

    fn stage(self, path: &Path, write: impl FnOnce(&mut Staged) -> Result<()>) -> Result<Self> {
        self.write_beside(path, write).with_context(|| path.display().to_string())
    }

    fn write_beside(
        mut self,
        path: &Path,
        write: impl FnOnce(&mut Staged) -> Result<()>,
    ) -> Result<Self> {
        let existing = path.metadata().ok();
        ensure!(
            existing.as_ref().is_none_or(|found| found.is_file()),
            "it exists, and is not a regular file"
        );
        let destination = resolve(path)?;
        ensure!(
            self.0.iter().all(|(_, other)| *other != destination),
            "it is named for two outputs"
        );

        // Unlike a temporary file's own, these permissions are those of any new file.
        let folder = destination.parent().context("it is not a file's name")?;
        let mut file = tempfile::Builder::new()
            .prefix(".lanewise")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        let mut buffered = BufWriter::with_capacity(1 << 20, file.as_file_mut());
        write(&mut buffered)?;
        buffered.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        self.0.push((file, destination));
        Ok(self)
    }
}

/// The file that a write to `path` would reach, through any links.
fn resolve(path: &Path) -> Result<PathBuf> {
    if path.exists() {
        return Ok(path.canonicalize()?);
    }
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it is not a file's name")?;
    Ok(folder.canonicalize()?.join(name))
}
