//! CUDA source to machine code.
//!
//! NVRTC is loaded here and not by cudarc, which looks only for the version that it is built for,
//! and panics if that is missing.

use super::driver::Driver;
use super::library::{functions, load};
use crate::compile::KernelCache;
use crate::compile::translate::to_cuda;
use crate::plan::Kernel;
use crate::{Error, Result};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

const FILES: &[&str] = match cfg!(windows) {
    true => &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"],
    false => &["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"],
};

type Program = *mut c_void;
/// Zero is success.
type Status = i32;
type Texts = *const *const c_char;

functions! {
    Nvrtc {
        version = nvrtcVersion(*mut i32, *mut i32) -> Status;
        describe = nvrtcGetErrorString(Status) -> *const c_char;
        target_count = nvrtcGetNumSupportedArchs(*mut i32) -> Status;
        targets = nvrtcGetSupportedArchs(*mut i32) -> Status;
        create = nvrtcCreateProgram(*mut Program, *const c_char, *const c_char, i32, Texts, Texts) -> Status;
        compile = nvrtcCompileProgram(Program, i32, Texts) -> Status;
        code_size = nvrtcGetCUBINSize(Program, *mut usize) -> Status;
        code = nvrtcGetCUBIN(Program, *mut u8) -> Status;
        log_size = nvrtcGetProgramLogSize(Program, *mut usize) -> Status;
        log = nvrtcGetProgramLog(Program, *mut u8) -> Status;
        destroy = nvrtcDestroyProgram(*mut Program) -> Status;
    }
}

/// The kernel as machine code for a compute capability such as `(9, 0)`. Needs NVRTC, but no GPU.
pub fn cubin(kernel: &Kernel, compute_capability: (i32, i32)) -> Result<Vec<u8>> {
    KernelCache::NONE.cubin(kernel, compute_capability)
}

impl KernelCache {
    /// As [`cubin`], but translates and compiles only what the folder does not have.
    pub fn cubin(&self, kernel: &Kernel, compute_capability: (i32, i32)) -> Result<Vec<u8>> {
        self.compile(kernel, &to_cuda(kernel, self)?.source, compute_capability)
    }

    pub(super) fn compile(
        &self,
        kernel: &Kernel,
        source: &str,
        compute_capability: (i32, i32),
    ) -> Result<Vec<u8>> {
        let compiler = Nvrtc::get()?;
        let release = compiler.release()?;
        let key = || format!("NVRTC {release:?} {:?} {source}", options(compute_capability));
        self.get_or_make(key, || compiler.cubin(kernel, source, compute_capability))
    }
}

fn options((major, minor): (i32, i32)) -> [String; 2] {
    [format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++17".into()]
}

impl Nvrtc {
    pub fn get() -> Result<Self> {
        const MISSING: &str =
            "CUDA needs NVRTC: install the CUDA toolkit, or put libnvrtc on the library path";
        static NVRTC: LazyLock<Result<Nvrtc>> =
            LazyLock::new(|| Nvrtc::find(load(FILES).ok_or(Error::NoDevice(MISSING.into()))?));
        NVRTC.clone()
    }

    fn release(&self) -> Result<(i32, i32)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live integers.
        self.check(unsafe { (self.version)(&mut major, &mut minor) })?;
        Ok((major, minor))
    }

    /// Refuses a device that this NVRTC has no code for, and a driver that could not load the code.
    pub fn check_suits(&self, (major, minor): (i32, i32)) -> Result<()> {
        let (release, driver) = (self.release()?, Driver::get()?.cuda_version()? / 1000);
        let name = format!("NVRTC {}.{}", release.0, release.1);
        if release.0 > driver {
            return Err(Error::NoDevice(format!(
                "{name} is too new for this driver, which runs CUDA {driver}: update the driver, or use NVRTC {driver}"
            )));
        }
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        self.check(unsafe { (self.target_count)(&mut count) })?;
        let mut targets = vec![0; count as usize];
        // SAFETY: there is room for as many as NVRTC said.
        self.check(unsafe { (self.targets)(targets.as_mut_ptr()) })?;
        let target = 10 * major + minor;
        if !targets.contains(&target) {
            let other =
                if targets.iter().all(|&known| known > target) { "an older" } else { "a newer" };
            return Err(Error::NoDevice(format!(
                "{name} cannot compile for compute capability {major}.{minor}: use {other} one"
            )));
        }
        Ok(())
    }

    /// Machine code, not PTX: a driver refuses the PTX of any newer NVRTC.
    fn cubin(
        &self,
        kernel: &Kernel,
        source: &str,
        compute_capability: (i32, i32),
    ) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|error| kernel.failure(error));
        let (source, mut program) = (text(source)?, null_mut());
        let options = options(compute_capability)
            .iter()
            .map(|option| text(option))
            .collect::<Result<Vec<_>>>()?;
        let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        // SAFETY: the texts and `program` live until the end of the block, and each buffer has the
        // size that NVRTC gave.
        unsafe {
            self.check((self.create)(&mut program, source.as_ptr(), null(), 0, null(), null()))?;
            let status = (self.compile)(program, pointers.len() as i32, pointers.as_ptr());
            let (size_of, read) = match status {
                0 => (self.code_size, self.code),
                _ => (self.log_size, self.log),
            };
            let mut size = 0;
            let output = self.check(size_of(program, &mut size)).and_then(|()| {
                let mut output = vec![0; size];
                self.check(read(program, output.as_mut_ptr())).map(|()| output)
            });
            self.check((self.destroy)(&mut program))?;
            match status {
                0 => output,
                _ => {
                    Err(kernel
                        .failure(String::from_utf8_lossy(&output?).trim_end_matches('\0').trim()))
                }
            }
        }
    }

    fn check(&self, status: Status) -> Result<()> {
        match status {
            0 => Ok(()),
            // SAFETY: NVRTC gives a constant text for any status.
            _ => Err(Error::device(
                unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy(),
            )),
        }
    }
}
