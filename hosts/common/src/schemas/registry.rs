//! A schema registry: Confluent's API, which Redpanda, Karapace and Apicurio also serve, or Apicurio's own.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use url::Url;

use super::client::Client;

/// The most schemas that one may refer to, directly or not.
const MAX_REFERENCES: usize = 100;

/// How an Apicurio URL ends, and the rest of the path to a schema. Apicurio's versions differ in the id that they send.
const APICURIO_PATHS: [(&str, &[&str]); 4] = [
    ("/apis/registry/v2", &["ids", "globalIds"]),
    ("/apis/registry/v3", &["ids", "contentIds"]),
    ("/ids/globalIds", &[]),
    ("/ids/contentIds", &[]),
];

pub struct Registry(Client);

#[derive(Deserialize)]
struct Answer {
    schema: String,
    /// Left out for Avro.
    #[serde(rename = "schemaType")]
    kind: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Deserialize)]
struct Reference {
    subject: String,
    version: i64,
}

impl Registry {
    pub fn new(url: &str) -> Result<Self> {
        Client::new(url).map(Self)
    }

    pub fn name(&self) -> String {
        format!("the schema registry at {}", self.0.name())
    }

    pub fn fetch(&self, id: &str) -> Result<Vec<String>> {
        let fetch = || match APICURIO_PATHS.iter().find(|(ending, _)| self.0.name().ends_with(ending)) {
            Some(&(_, path)) => {
                let url = self.0.url(&[path, &[id][..]].concat(), Some("references=DEREFERENCE"));
                Ok(self.0.get(&url)?.into_iter().collect())
            }
            None => {
                let (kind, mut texts) = (if id.contains('-') { "guids" } else { "ids" }, Vec::new());
                self.collect(&self.0.url(&["schemas", kind, id], None), &mut HashSet::new(), &mut texts).map(|()| texts)
            }
        };
        fetch().with_context(|| format!("cannot get schema {id} from {}", self.name()))
    }

    /// Adds the Avro schema at `url`, if there is one, after the schemas that it refers to.
    fn collect(&self, url: &Url, asked: &mut HashSet<Url>, texts: &mut Vec<String>) -> Result<()> {
        let Some(body) = self.0.get(url)? else { return Ok(()) };
        let answer: Answer = serde_json::from_str(&body).context("its answer is not a schema registry's")?;
        if answer.kind.is_some_and(|kind| kind != "AVRO") {
            return Ok(());
        }
        for Reference { subject, version } in answer.references.unwrap_or_default() {
            let url = self.0.url(&["subjects", &subject, "versions", &version.to_string()], Some("deleted=true"));
            if asked.insert(url.clone()) {
                ensure!(asked.len() <= MAX_REFERENCES, "it refers to more than {MAX_REFERENCES} others");
                self.collect(&url, asked, texts)?;
            }
        }
        texts.push(answer.schema);
        Ok(())
    }
}
