//! Functions of a library that is loaded at run time.

/// Declares a struct of function pointers, and `find`, which looks them up by their symbols.
macro_rules! functions {
    ($(#[$doc:meta])* $name:ident { $($field:ident = $symbol:ident($($argument:ty),*) -> $result:ty;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(super) struct $name {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $name {
            fn find(library: &'static libloading::Library) -> crate::Result<Self> {
                // SAFETY: each symbol has the type that it is declared with, and stays loaded.
                unsafe {
                    Ok(Self { $($field: *library.get(stringify!($symbol)).map_err(crate::Error::device)?,)* })
                }
            }
        }
    };
}
pub(super) use functions;

/// The first of these files that the system can load. It is never unloaded.
pub(super) fn load(files: &[&str]) -> Option<&'static libloading::Library> {
    // SAFETY: the files are NVIDIA's, whose initialisers ask nothing of the caller.
    let library = files.iter().find_map(|&file| unsafe { libloading::Library::new(file) }.ok())?;
    Some(Box::leak(Box::new(library)))
}
