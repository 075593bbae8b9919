//! `floodmark-builder FEATURE TARGET_DIR OUTPUT` writes one component.

use std::{env, fs};

use anyhow::{Context, Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [feature, target_dir, output] = arguments.as_slice() else {
        bail!("usage: floodmark-builder FEATURE TARGET_DIR OUTPUT");
    };
    let component = floodmark_builder::component(feature, target_dir.as_ref())?;
    fs::write(output, component).with_context(|| format!("cannot write {output}"))
}
