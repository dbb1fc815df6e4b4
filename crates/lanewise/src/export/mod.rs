//! The collectives as functions for shaders of your own, generated from the Rust kernels.
//!
//! ```
//! use lanewise::export::{Collective, Export, Language, NumberType};
//!
//! let export = Export::new(Language::Wgsl, 256, NumberType::U32, [Collective::PrefixSum]);
//! assert!(export.source()?.contains("fn lw_u32_group_prefix_sum("));
//! # Ok::<(), lanewise::Error>(())
//! ```

mod calls;
mod choices;
mod function;
mod languages;

pub use choices::{Collective, Language, NumberType, Team};

use crate::compile::translate::wgsl;
use crate::plan::{Capabilities, Restrictions};
use crate::wave::Waves;
use crate::{Error, Result};
use calls::Call;
use function::regex;
use std::collections::BTreeSet;

const MAX_THREADS: u32 = 1024;
const MAX_ITEMS: u32 = 32;

/// Source text with a function `PREFIX_TYPE_TEAM_COLLECTIVE` for each collective that is asked for.
///
/// The functions use no bindings, and every global name starts with `PREFIX_TYPE_`. The text's
/// opening comment says how to call them.
#[derive(Clone, Debug)]
pub struct Export {
    language: Language,
    threads: u32,
    number: NumberType,
    collectives: BTreeSet<Collective>,
    teams: &'static [Team],
    items: u32,
    emulated_width: Option<u32>,
    prefix: String,
}

impl Export {
    /// Functions for the device's own waves and for groups of exactly `threads` threads.
    pub fn new(
        language: Language,
        threads: u32,
        number: NumberType,
        collectives: impl IntoIterator<Item = Collective>,
    ) -> Self {
        let (collectives, teams, prefix) =
            (collectives.into_iter().collect(), Team::ALL, "lw".into());
        Self {
            language,
            threads,
            number,
            collectives,
            teams,
            items: 1,
            emulated_width: None,
            prefix,
        }
    }

    /// Leaves out the functions of the other team.
    pub fn only(self, team: Team) -> Self {
        Self { teams: if team == Team::Wave { &[Team::Wave] } else { &[Team::Group] }, ..self }
    }

    /// Uses no wave operation of the device's. Waves have this width, a power of two from 4 to 128.
    pub fn emulated_waves(self, width: u32) -> Self {
        Self { emulated_width: Some(width), ..self }
    }

    /// The keys that each thread gives to a sort: a power of two up to 32. More than one are an array.
    pub fn items(self, items: u32) -> Self {
        Self { items, ..self }
    }

    /// What names start with, in place of `lw`: letters and digits, with single underscores between them.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Generates the text. It needs no GPU.
    pub fn source(&self) -> Result<String> {
        let capabilities = self.capabilities()?;
        let failed = |message: String| Error::Compile { kernel: "export", message };
        let stem = format!("{}_{}", self.prefix, self.number.name());
        let built_ins =
            if self.emulated_width.is_some() { &function::EMULATED[..] } else { &function::NATIVE };
        let (mut functions, mut calls, mut comments) = (String::new(), String::new(), Vec::new());
        for (&team, &collective) in
            self.teams.iter().flat_map(|team| self.collectives.iter().map(move |each| (team, each)))
        {
            let name = format!("{stem}_{}_{}", team.name(), collective.name().replace('-', "_"));
            let call = Call { team, collective, number: self.number, items: self.items };
            let kernel = wgsl(&calls::kernel(call, self.threads, &capabilities))?;
            let (text, call) = function::from_kernel(&kernel, &name, call, built_ins)
                .ok_or_else(|| failed("CubeCL's WGSL has a form that is not known".into()))?;
            (functions, calls) = (functions + &text, calls + &call);
            comments.push((
                name,
                format!("/// Across the {}: {}\n", team.name(), collective.meaning()),
            ));
        }
        let mut text = languages::write(self.language, &functions, &calls, &comments[0].0)
            .map_err(|error| failed(error.to_string()))?;
        for (name, comment) in comments {
            let found =
                regex(&format!(r"(?m)^\S+ {name}\(")).find(&text).map(|found| found.start());
            let reserved = || {
                Error::Invalid(format!(
                    "{} reserves names like {name}: choose another prefix",
                    self.language.name()
                ))
            };
            text.insert_str(found.ok_or_else(reserved)?, &comment);
        }
        Ok(self.instructions() + &text)
    }

    fn capabilities(&self) -> Result<Capabilities> {
        let refusal = |rule: String| Err(Error::Invalid(rule));
        if !regex("^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$").is_match(&self.prefix) {
            return refusal(format!(
                "the prefix {:?} is no identifier of letters, digits and single underscores between them",
                self.prefix
            ));
        }
        if !(1..=MAX_THREADS).contains(&self.threads) {
            return refusal(format!(
                "a group has 1 to {MAX_THREADS} threads, not {}",
                self.threads
            ));
        }
        if !self.items.is_power_of_two() || self.items > MAX_ITEMS {
            return refusal(format!(
                "a thread's items are a power of two up to {MAX_ITEMS}, not {}",
                self.items
            ));
        }
        if self.collectives.is_empty() {
            return refusal("there is no collective to export".into());
        }
        let native =
            Capabilities { waves: Waves::Native { expected_width: 32 }, ..Capabilities::WEBGPU };
        native
            .restricted(&Restrictions { emulated_width: self.emulated_width, ..Default::default() })
    }

    fn instructions(&self) -> String {
        let waves = match (self.emulated_width, self.language) {
            (Some(width), _) => format!(
                "Waves are emulated, {width} lanes wide. `thread_index` is the thread's index in its group."
            ),
            (None, language) => {
                let built_ins = match language {
                    Language::Wgsl => {
                        "subgroup_invocation_id, subgroup_id and subgroup_size.\n// A browser also needs `enable subgroups;` and `diagnostic(off, subgroup_uniformity);`"
                    }
                    Language::Hlsl => {
                        "WaveGetLaneIndex(), SV_GroupIndex / WaveGetLaneCount() and WaveGetLaneCount()"
                    }
                    Language::Glsl => "gl_SubgroupInvocationID, gl_SubgroupID and gl_SubgroupSize",
                    Language::Msl => {
                        "thread_index_in_simdgroup, simdgroup_index_in_threadgroup and threads_per_simdgroup"
                    }
                };
                format!(
                    "Threads count in the order of `wave * width + lane`. For `lane`, `wave` and `width`, pass\n// {built_ins}."
                )
            }
        };
        let placing = match self.language {
            Language::Glsl => "// Put this right after your #version line.\n",
            Language::Msl => {
                "// Declare each further parameter in your kernel, once, and start each `_half` at 0.\n"
            }
            _ => "",
        };
        format!(
            "// Collectives for groups of {} threads, generated by Lanewise {}.\n\
             // Every thread of the group must make each call. Calls need no barrier between them.\n\
             // {waves}\n{placing}\n",
            self.threads,
            env!("CARGO_PKG_VERSION"),
        )
    }
}
