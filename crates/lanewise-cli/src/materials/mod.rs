//! The material pipeline: classify a map's tiles or pixels, then compose each with its own shader.

mod nodes;
pub mod shading;

use lanewise::device::IdMap;
use lanewise::graph::FromHost;
use lanewise::prelude::*;
use lanewise::reference;

/// The side of a tile, in pixels.
pub const TILE: u32 = 16;
/// The rows of a tile that one group of the dynamic mode composes.
const STRIP: u32 = 4;

/// How the compose nodes are launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// A group for each tile, at the node that is the OR of its IDs
    Fixed,
    /// The same, with a grid of up to four groups in the record
    Dynamic,
    /// A group for each batch of 256 pixels, at the node of their ID
    Coalescing,
    /// A thread for each pixel, at the node of its ID
    Thread,
}

/// Takes the IDs, the picture, and the map's width and height.
pub type Pipeline = Graph<FromHost<u32>, (Read<u32>, Write<u32>, u32, u32)>;

/// Material IDs, row by row.
pub struct MaterialMap {
    pub width: u32,
    pub height: u32,
    pub ids: Vec<u32>,
}

impl Mode {
    fn sends_tiles(self) -> bool {
        matches!(self, Self::Fixed | Self::Dynamic)
    }

    /// The compose nodes that IDs below `materials` can reach.
    pub fn nodes(self, materials: u32) -> u32 {
        if self.sends_tiles() { materials.next_power_of_two() } else { materials }
    }

    /// The graph for maps of one size. Its one entry record is ignored.
    pub fn pipeline(self, width: u32, height: u32, nodes: u32) -> lanewise::Result<Pipeline> {
        let tiles = width.div_ceil(TILE) * height.div_ceil(TILE);
        let strips = width.div_ceil(TILE * TILE) * height.div_ceil(TILE);
        let of_tiles = || Node::broadcasting("classify", nodes::send_tiles::expand, strips);
        let of_pixels = || Node::broadcasting("classify", nodes::send_pixels::expand, tiles);
        let (classify, compose) = match self {
            Self::Fixed => {
                (of_tiles(), Node::broadcasting("compose", nodes::compose_tile::expand, 1))
            }
            Self::Dynamic => (
                of_tiles(),
                Node::dynamic("compose", nodes::compose_tile::expand, nodes::Strips, TILE / STRIP)
                    .threads(TILE * STRIP),
            ),
            Self::Coalescing => {
                (of_pixels(), Node::coalescing("compose", nodes::compose_batch::expand, 256))
            }
            Self::Thread => (of_pixels(), Node::thread("compose", nodes::compose_pixel::expand)),
        };
        let most = if self.sends_tiles() { tiles } else { width * height };
        Graph::from_host::<u32>(
            "classify",
            1,
            [classify.sends_to("compose", most), compose.array(nodes)],
        )
    }
}

impl MaterialMap {
    /// The demo's map. As in a rendered frame, half of its tiles have one ID, and the background
    /// has a fifth of its pixels.
    pub fn scene() -> Self {
        Self::discs(1277, 586, 140, 2.5, 48)
    }

    /// A map whose small discs leave only about a quarter of the tiles with one ID.
    pub fn busy_scene(width: u32, height: u32) -> Self {
        Self::discs(width, height, 3 * width * height / 2000, 13.0, height / 5)
    }

    /// Ever smaller discs of 128 materials, with their centres below a horizon.
    fn discs(width: u32, height: u32, discs: u32, smallness: f64, horizon: u32) -> Self {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut ids = vec![0; (width * height) as usize];
        for disc in 1..=discs {
            let radius =
                (f64::from(width * height) / f64::from(disc + 40) / smallness).sqrt() as u32;
            let (x, y, id) = (rng.u32(..width), rng.u32(horizon..height), rng.u32(1..128));
            for row in y.saturating_sub(radius)..height.min(y + radius) {
                let reach = (radius * radius - row.abs_diff(y).pow(2)).isqrt();
                let (left, right) = (x.saturating_sub(reach), width.min(x + reach));
                ids[(row * width + left) as usize..(row * width + right) as usize].fill(id);
            }
        }
        Self { width, height, ids }
    }

    /// One more than the greatest ID.
    pub fn materials(&self) -> u32 {
        self.ids.iter().max().map_or(1, |id| id + 1)
    }

    /// The OR of each tile's IDs.
    pub fn tile_nodes(&self) -> Vec<u32> {
        let tiles = reference::tiles(&self.ids, IdMap::new(self.width, self.height), (TILE, TILE));
        tiles.iter().map(|tile| tile.iter().fold(0, |all, id| all | id)).collect()
    }

    /// The picture, and the records that each node receives, by the CPU.
    pub fn compose(&self, mode: Mode) -> (Vec<u32>, Vec<u32>) {
        let (side, keys) =
            if mode.sends_tiles() { (TILE, &self.tile_nodes()) } else { (1, &self.ids) };
        let shade = |(pixel, &id): (u32, &u32)| {
            let (x, y) = (pixel % self.width, pixel / self.width);
            shading::shade(
                id,
                keys[(y / side * self.width.div_ceil(side) + x / side) as usize],
                pixel,
            )
        };
        let counts = reference::bin(keys, mode.nodes(self.materials()))
            .iter()
            .map(|list| list.len() as u32)
            .collect();
        ((0..).zip(&self.ids).map(shade).collect(), counts)
    }
}
