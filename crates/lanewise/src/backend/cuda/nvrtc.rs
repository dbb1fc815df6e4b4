//! CUDA source to machine code.

use crate::backend::translate::to_cuda;
use crate::plan::Kernel;
use crate::{Error, Result};
use cudarc::nvrtc::{result as nvrtc, sys};
use std::ffi::CString;

/// The kernel as machine code for a compute capability such as `(9, 0)`. Needs NVRTC, but no GPU.
pub fn cubin(kernel: &Kernel, compute_capability: (i32, i32)) -> Result<Vec<u8>> {
    require()?;
    compile(kernel, &to_cuda(kernel)?.source, compute_capability)
}

/// cudarc panics when it calls a library that is missing.
pub(crate) fn require() -> Result<()> {
    // SAFETY: this only loads NVRTC, whose initialisers ask nothing of the caller.
    if unsafe { sys::is_culib_present() } {
        // That check unloads it again, and each loading is slow. Asking it something keeps it.
        return version().map(drop);
    }
    Err(Error::NoDevice(
        "CUDA needs NVRTC: install the CUDA toolkit, or put libnvrtc on the library path".into(),
    ))
}

pub(super) fn version() -> Result<(i32, i32)> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(Error::device)?;
    Ok((major, minor))
}

pub(super) fn options((major, minor): (i32, i32)) -> [String; 2] {
    [format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++17".into()]
}

/// Machine code, not PTX: a driver refuses the PTX of any newer NVRTC.
pub(super) fn compile(
    kernel: &Kernel,
    source: &str,
    compute_capability: (i32, i32),
) -> Result<Vec<u8>> {
    let failed = |message: String| Error::Compile { kernel: kernel.name(), message };
    let source = CString::new(source).map_err(|error| failed(error.to_string()))?;
    let program =
        nvrtc::create_program(&source, None).map_err(|error| failed(error.to_string()))?;
    let options = options(compute_capability);
    // SAFETY: `program` lives until the end of the block, and `code` has the size that NVRTC gave.
    unsafe {
        let code = nvrtc::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut code = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result()?;
            Ok(code)
        });
        let code = code.map_err(|error| {
            let log = nvrtc::get_program_log(program).unwrap_or_default();
            let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
            failed(format!("{error}: {}", log.trim_end_matches('\0').trim()))
        });
        nvrtc::destroy_program(program).map_err(Error::device)?;
        code
    }
}
