//! The broker's demands on a module, beyond its being valid WebAssembly.

use anyhow::{Context, Result, bail, ensure};
use wasmtime::{ExternType, Module};

use super::imports::{registry, transform};
use super::wire::take_unsigned;

/// `data_transforms_binary_max_size`.
const MAX_MODULE_BYTES: usize = 10 << 20;
const PREAMBLE: &[u8] = b"\0asm\x01\0\0\0";
const TYPE_SECTION: u8 = 1;
const V128: u8 = 0x7b;

/// Checks what can be told before compiling.
pub(super) fn binary(wasm: &[u8]) -> Result<()> {
    ensure!(wasm.len() <= MAX_MODULE_BYTES, "the module has {} bytes; the limit is {MAX_MODULE_BYTES}", wasm.len());
    let sections = wasm.strip_prefix(PREAMBLE).context("not a core WebAssembly module")?;
    // The engine runs SIMD, but a deploy first goes through the broker's own parser, which does not know the type.
    ensure!(
        !has_v128_signature(sections).context("the module's sections are malformed")?,
        "a function type mentions v128, which a deploy refuses; inline every function that takes or returns a vector"
    );
    Ok(())
}

fn has_v128_signature(mut sections: &[u8]) -> Option<bool> {
    while let Some(&id) = sections.split_off_first() {
        let mut section = take_sized(&mut sections)?;
        if id != TYPE_SECTION {
            continue;
        }
        for _ in 0..take_unsigned(&mut section)? {
            let _function_tag = section.split_off_first()?;
            let (parameters, results) = (take_sized(&mut section)?, take_sized(&mut section)?);
            if parameters.contains(&V128) || results.contains(&V128) {
                return Some(true);
            }
        }
    }
    Some(false)
}

fn take_sized<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::try_from(take_unsigned(input)?).ok()?;
    input.split_off(..len)
}

/// Checks the imports and exports.
pub(super) fn interface(module: &Module) -> Result<()> {
    ensure!(module.get_export("_start").is_some_and(is_plain_function), "the module must export `_start: () -> ()`");
    let Some(ExternType::Memory(memory)) = module.get_export("memory") else {
        bail!("the module must export its memory as `memory`");
    };
    // The broker compares the maximum, in pages, with its heap's size in bytes, and so never finds a heap that fits.
    ensure!(memory.maximum().is_none(), "the memory declares a maximum, and the broker cannot start such a module");

    let mut names_its_abi = false;
    for import in module.imports() {
        match (import.module(), import.name().strip_prefix("check_abi_version_")) {
            (transform::MODULE, Some("1" | "2")) => names_its_abi |= is_plain_function(import.ty()),
            (registry::MODULE, Some(version)) => ensure!(version == "0", "unsupported schema registry ABI {version}"),
            _ => {}
        }
    }
    ensure!(names_its_abi, "the module must import `{}.check_abi_version_2` (or `_1`)", transform::MODULE);
    Ok(())
}

fn is_plain_function(item: ExternType) -> bool {
    item.func().is_some_and(|function| function.params().len() == 0 && function.results().len() == 0)
}
