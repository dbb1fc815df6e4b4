//! The results, as a table and as JSON.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub commit: String,
    pub device: String,
    pub rows: Vec<Measured>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub backend: String,
    pub n: usize,
    pub data: String,
    pub ms: f64,
    pub peer: Option<String>,
    pub peer_ms: Option<f64>,
    /// Where those two times are of replays from a CUDA graph, these are of plain calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer_plain_ms: Option<f64>,
    pub floor_ms: f64,
    pub verified: bool,
    /// The ratio to the peer aimed at.
    pub target: f64,
    /// Scratch over the size of the input.
    pub scratch_share: f64,
    /// The CPU's time in `record`.
    pub record_us: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
    /// Each stage's name and milliseconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<(String, f64)>,
}

pub const HEADING: &str = "row                              backend          n data                 ms   peer ms  ratio target  plain  floor ms scratch record us";

impl std::fmt::Display for Measured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, backend, n, ms, floor_ms, target, record_us, .. } = self;
        let n = if n.is_power_of_two() { format!("2^{}", n.ilog2()) } else { n.to_string() };
        write!(f, "{name:32} {backend:7} {n:>10} {:14} {ms:8.4}", self.data)?;
        match self.peer_ms {
            Some(peer_ms) => write!(f, " {peer_ms:9.4} {:6.2} {target:6.2}", peer_ms / ms)?,
            None => write!(f, " {:>9} {:>6} {:>6}", "-", "-", "-")?,
        }
        match self.plain_ms.zip(self.peer_plain_ms) {
            Some((ms, peer_ms)) => write!(f, " {:6.2}", peer_ms / ms)?,
            None => write!(f, " {:>6}", "-")?,
        }
        write!(f, " {floor_ms:9.4} {:6.1}% {record_us:9.1}", 100.0 * self.scratch_share)?;
        if let Some(shape) = &self.shape {
            write!(f, " {shape}")?;
        }
        for (name, ms) in &self.stages {
            write!(f, " {name}={ms:.4}")?;
        }
        write!(f, "{}", if self.verified { "" } else { " WRONG" })
    }
}
