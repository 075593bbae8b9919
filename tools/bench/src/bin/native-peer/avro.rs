//! Steps through a value by its schema, and builds nothing. `apache-avro`'s own reader takes several times as long.

use anyhow::{Context, Result, bail};
use apache_avro::Schema;
use serde::Deserializer as _;

use crate::{Change, digest, json};

const FRAME_BYTES: usize = 5;

/// The types that the stream has.
#[derive(Clone)]
enum Type {
    Null,
    Number,
    Text,
    Union(Vec<Type>),
    Record(Vec<(Option<Part>, Type)>),
}

#[derive(Clone, Copy)]
enum Part {
    Op,
    Before,
    After,
    Lsn,
}

pub struct Reader(Type);

impl Reader {
    pub fn new(schema: &str) -> Result<Self> {
        compile(&Schema::parse_str(schema)?, &mut Vec::new()).map(Self)
    }

    pub fn change(&self, line: &[u8]) -> Result<Change> {
        // kcat prints a binary value as a string that need not be UTF-8.
        serde_json::Deserializer::from_slice(json::payload(line)?)
            .deserialize_bytes(self)?
            .context("a value is cut short")
    }
}

impl serde::de::Visitor<'_> for &Reader {
    type Value = Option<Change>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, value: &[u8]) -> Result<Self::Value, E> {
        let change = || {
            let mut parts = [&[][..]; 4];
            skip(&self.0, &mut value.get(FRAME_BYTES..)?, &mut parts)?;
            let [op, before, after, lsn] = parts;
            Some((number(&mut lsn.get(1..)?)?, digest([op, before, after])))
        };
        Ok(change())
    }
}

fn compile(schema: &Schema, named: &mut Vec<(String, Type)>) -> Result<Type> {
    Ok(match schema {
        Schema::Null => Type::Null,
        Schema::Int | Schema::Long => Type::Number,
        Schema::String => Type::Text,
        Schema::Union(it) => Type::Union(it.variants().iter().map(|it| compile(it, named)).collect::<Result<_>>()?),
        Schema::Ref { name } => {
            named.iter().find(|it| it.0 == name.to_string()).context("a name is unknown")?.1.clone()
        }
        Schema::Record(record) => {
            let names = [("op", Part::Op), ("before", Part::Before), ("after", Part::After), ("lsn", Part::Lsn)];
            let part = |name: &str| names.iter().find(|it| it.0 == name).map(|it| it.1);
            let fields = record.fields.iter().map(|it| Ok((part(&it.name), compile(&it.schema, named)?)));
            let compiled = Type::Record(fields.collect::<Result<_>>()?);
            named.push((record.name.to_string(), compiled.clone()));
            compiled
        }
        other => bail!("the stream should have no {other:?}"),
    })
}

fn skip<'a>(declared: &Type, rest: &mut &'a [u8], parts: &mut [&'a [u8]; 4]) -> Option<()> {
    match declared {
        Type::Null => {}
        Type::Number => _ = number(rest)?,
        Type::Text => {
            let length = number(rest)?;
            *rest = rest.get(length as usize..)?;
        }
        Type::Union(branches) => skip(branches.get(number(rest)? as usize)?, rest, parts)?,
        Type::Record(fields) => {
            for (part, declared) in fields {
                let start = *rest;
                skip(declared, rest, parts)?;
                if let Some(part) = *part {
                    parts[part as usize] = &start[..start.len() - rest.len()];
                }
            }
        }
    }
    Some(())
}

/// Every number that is used is positive.
fn number(rest: &mut &[u8]) -> Option<u64> {
    let (mut zigzag, mut shift) = (0, 0);
    loop {
        let &byte = rest.split_off_first()?;
        zigzag |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            return Some(zigzag >> 1);
        }
        shift += 7;
    }
}
