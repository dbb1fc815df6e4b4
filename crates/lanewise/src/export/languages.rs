//! Writing the functions in each language, through naga.

use super::Language;
use super::function::regex;
use naga::back::{glsl, hlsl, msl, wgsl};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use regex::Captures;
use std::error::Error;

/// `functions` are WGSL, and `calls` are statements that call each. `stem` is a name that no other export has.
pub(super) fn write(
    language: Language,
    functions: &str,
    calls: &str,
    stem: &str,
) -> Result<String, Box<dyn Error>> {
    // naga writes GLSL for an entry point only, so there is one until it is cut off again.
    let main = if language == Language::Glsl {
        format!("@compute @workgroup_size(1) fn main() {{\n{calls}}}")
    } else {
        String::new()
    };
    let source = format!("{functions}{main}");
    let module =
        naga::front::wgsl::parse_str(&source).map_err(|error| error.emit_to_string(&source))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .subgroup_stages(naga::valid::ShaderStages::COMPUTE)
        .subgroup_operations(naga::valid::SubgroupOperationSet::all())
        .validate(&module)
        .map_err(|error| error.emit_to_string(&source))?;

    let mut text = String::new();
    match language {
        Language::Wgsl => text = wgsl::write_string(&module, &info, wgsl::WriterFlags::empty())?,
        Language::Hlsl => {
            let options = hlsl::Options {
                restrict_indexing: false,
                force_loop_bounding: false,
                ..Default::default()
            };
            hlsl::Writer::new(&mut text, &options, &Default::default())
                .write(&module, &info, None)?;
            // glslang cannot cast zero to an array.
            let zeros = |found: &Captures| {
                format!("= {{{}}};", vec!["0"; found[1].parse().unwrap_or(1)].join(", "))
            };
            text = regex(r"= \(\w+\[(\d+)\]\)0;").replace_all(&text, zeros).into();
        }
        Language::Msl => {
            let options = msl::Options {
                lang_version: (2, 1),
                force_loop_bounding: false,
                ..Default::default()
            };
            text = msl::write_string(&module, &info, &options, &Default::default())?.0;
            // naga keeps only the first 32 lanes of a ballot.
            text = regex(r"uint4\((\(uint64_t\)metal::simd_ballot\(.*\)), 0, 0, 0\)")
                .replace_all(&text, "uint4(as_type<metal::uint2>($1), 0, 0)")
                .into();
        }
        Language::Glsl => {
            let options = glsl::Options {
                version: glsl::Version::Desktop(450),
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            };
            let entry = glsl::PipelineOptions {
                shader_stage: naga::ShaderStage::Compute,
                entry_point: "main".into(),
                multiview: None,
            };
            glsl::Writer::new(&mut text, &module, &info, &options, &entry, Default::default())?
                .write()?;
            text = regex(r"(?m)^(#version|layout\(local_size).*\n|^void main\(\)(?s:.*)")
                .replace_all(&text, "")
                .into();
        }
    }
    // naga numbers the parameters of later functions.
    let numbered = regex(r"\b(values?|vote|index|keys|lane|wave|width|thread_index|io)_\d+\b");
    let text = numbered.replace_all(&text, "$1");
    // These are the helpers that naga adds of its own accord.
    let helpers =
        regex(r"\b(naga_\w+|(ret_)?(ZeroValue|Construct)\w+|type_\d+|DefaultConstructible)\b");
    Ok(helpers.replace_all(&text, |found: &Captures| format!("{stem}_{}", &found[0])).into())
}
