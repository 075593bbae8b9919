//! Reads `samples.txt`.

/// Bytes, each with whether it may differ in a copy.
pub type Marked = Vec<(u8, bool)>;

#[derive(Debug, Clone)]
pub struct Sample {
    pub name: &'static str,
    pub position: &'static str,
    pub headers: Vec<(String, String)>,
    pub key: Marked,
    pub value: Marked,
}

/// Returns each sample, with `digit` for its rising digit.
pub fn all(digit: u8) -> Vec<Sample> {
    let sample = |line: &'static str| {
        let [name, position, headers, key, value] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let filled = |text: &str| text.replace('¤', &digit.to_string()).replace(r"\0", "\0").replace(r"\x01", "\x01");
        let header = |text: &str| text.split_once('=').map(|(name, value)| (name.into(), filled(value)));
        let headers = headers.split(' ').filter_map(header).collect();
        Sample { name, position, headers, key: marked(&filled(key)), value: marked(&filled(value)) }
    };
    include_str!("samples.txt").lines().filter(|line| !line.starts_with('#')).map(sample).collect()
}

pub fn marked(text: &str) -> Marked {
    let parts = text.split(['«', '»']).enumerate();
    parts.flat_map(|(number, part)| part.bytes().map(move |byte| (byte, number % 2 == 1))).collect()
}

pub fn bytes(marked: &Marked) -> Vec<u8> {
    marked.iter().map(|&(byte, _)| byte).collect()
}
