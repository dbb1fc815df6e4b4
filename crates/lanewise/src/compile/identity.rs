//! How a kernel's key names the code that is plugged into it.

use std::any::{TypeId, type_name};

/// An operator, a map or a kernel, known by its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity {
    id: TypeId,
    is_users: bool,
}

/// What the key of a kernel with a user's code contains.
const USERS: &str = "a user's ";

impl Identity {
    pub fn of<T: 'static>() -> Self {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
        let mut paths = type_name::<T>().split(|letter| !is_in_name(letter));
        let is_users = paths.any(|path| path.contains("::") && !path.starts_with("lanewise::"));
        Self { id: TypeId::of::<T>(), is_users }
    }

    /// A user's code can change while its type stays the same, so such a key holds for one run only.
    pub fn is_any_a_users(key: &str) -> bool {
        key.contains(USERS)
    }

    /// What tells one build of Lanewise from another. Cargo works the versions of rustc and of all
    /// dependencies into a crate's type IDs, and the build script hashes the source.
    pub fn of_build() -> String {
        format!("{} {:?}", env!("LANEWISE_SOURCE_HASH"), TypeId::of::<Self>())
    }
}

impl std::fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{:?}", if self.is_users { USERS } else { "" }, self.id)
    }
}
