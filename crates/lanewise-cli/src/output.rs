//! Files that appear whole or not at all, and text for a reader that may stop early.

use anyhow::{Context, Result, bail, ensure};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::NamedTempFile;

type Staged<'a> = BufWriter<&'a File>;

/// Files written beside their destinations, which none replaces until all are complete.
#[derive(Default)]
pub struct Outputs(Vec<(NamedTempFile, PathBuf)>);

/// Writes to standard output.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout());
    unless_closed(write!(stdout, "{text}").and_then(|()| stdout.flush()))
}

/// A pipe's reader that has seen enough, as `head` has, is no failure.
fn unless_closed(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// The files that an interrupt must remove. It waits while this is held.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clean_up_and_exit() {
    const INTERRUPTED: i32 = 130;
    let paths = unfinished();
    paths.iter().for_each(|path| _ = std::fs::remove_file(path));
    std::process::exit(INTERRUPTED);
}

impl Outputs {
    /// A one-dimensional array.
    pub fn array<T: AutoSerialize>(self, path: &Path, items: &[T]) -> Result<Self> {
        self.shaped(path, &[items.len() as u64], items)
    }

    pub fn text(self, path: &Path, text: &str) -> Result<Self> {
        self.stage(path, |file| file.write_all(text.as_bytes()))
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
        let _uninterrupted = unfinished();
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
            writer.finish()
        };
        self.stage(path, write)
    }

    fn stage(self, path: &Path, write: impl FnOnce(&mut Staged) -> io::Result<()>) -> Result<Self> {
        self.write_beside(path, write).with_context(|| path.display().to_string())
    }

    fn write_beside(
        mut self,
        path: &Path,
        write: impl FnOnce(&mut Staged) -> io::Result<()>,
    ) -> Result<Self> {
        let write_to = |file: &File| {
            let mut buffered = BufWriter::with_capacity(1 << 20, file);
            write(&mut buffered).and_then(|()| buffered.flush())
        };
        // This refuses a folder, and a file that may not be written.
        let existing = match File::options().write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let metadata = existing.as_ref().map(File::metadata).transpose()?;
        if let Some((device, _)) = existing.zip(metadata.as_ref().filter(|found| !found.is_file()))
        {
            return unless_closed(write_to(&device)).map(|()| self);
        }
        let destination = resolve(path)?;
        ensure!(
            self.0.iter().all(|(_, other)| *other != destination),
            "it is named for two outputs"
        );

        let file = create_beside(&destination)?;
        if let Some(metadata) = metadata {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        write_to(file.as_file())?;
        file.as_file().sync_all()?;
        self.0.push((file, destination));
        Ok(self)
    }
}

fn create_beside(destination: &Path) -> Result<NamedTempFile> {
    // This fails where there is a handler already, or the signals are to be ignored.
    ctrlc::try_set_handler(clean_up_and_exit).ok();
    let (mut unfinished, folder) =
        (unfinished(), destination.parent().context("it has no folder")?);
    // Unlike a temporary file's own, these permissions are those of any new file.
    let file = tempfile::Builder::new()
        .prefix(".lanewise")
        .make_in(folder, |path| File::create_new(path))?;
    unfinished.push(file.path().into());
    Ok(file)
}

/// The file that a write to `path` would reach, through any links.
fn resolve(path: &Path) -> Result<PathBuf> {
    if path.exists() {
        return Ok(path.canonicalize()?);
    } else if path.is_symlink() {
        bail!("it is a link to nothing");
    }
    let is_last = |name: &&std::ffi::OsStr| {
        path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())
    };
    let name = path.file_name().filter(is_last).context("it names a folder that does not exist")?;
    let folder = std::path::absolute(path)?.with_file_name("");
    Ok(folder.canonicalize()?.join(name))
}
