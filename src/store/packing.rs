//! A generation's messages as the journal stores them.
//!
//! A network is referred to by its place among the generation's parents, then its new networks, then
//! its `strangers`, which is one byte in most runs. A frame's preface has its first parents' ids.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::log::Batch;
use crate::{
    codec,
    network::{Genome, Layout},
    search::{
        Id, Score,
        messages::{Allotment, Entry, Exchange, Lineage, Purpose, Transcript},
    },
};

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    /// Networks that only a sub-algorithm remembered, as (age in generations, maker, slot).
    strangers: Vec<(u64, u16, u32)>,
    exchanges: Vec<StoredExchange>,
    /// Each order's maker and budget.
    budgets: Vec<(u16, u32)>,
    /// One bit for each parent and new network: whether it was offered for the merge.
    #[serde(borrow)]
    offered: &'a Bytes,
    /// The same for whether it survived.
    #[serde(borrow)]
    survived: &'a Bytes,
}

#[derive(Serialize, Deserialize)]
struct StoredExchange {
    sender: u16,
    #[serde(with = "StoredPurpose")]
    purpose: Purpose,
    rows: u64,
    /// Each network with its loss and size.
    entries: Vec<(StoredLineage, f32, u32)>,
    /// These two have a value for each entry, or are empty.
    trained_rows: Vec<u64>,
    genomes: Vec<Option<StoredGenome>>,
}

/// A purpose is stored as its place here, so a new one goes at the end.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Purpose")]
enum StoredPurpose {
    Start,
    Breed,
    Rescore,
    Refine,
    Probe,
    Check,
    Validate,
    Finish,
    Calibrate,
    Fold,
    Distil,
}

#[derive(Serialize, Deserialize)]
struct StoredGenome {
    widths: Vec<usize>,
    slopes_per_neuron: usize,
    switchable: bool,
    selection: Option<Arc<[u32]>>,
    genes: Vec<f32>,
}

impl StoredGenome {
    fn new(genome: &Genome) -> Self {
        let Layout { widths, slopes_per_neuron, switchable, selection } = Layout::clone(&genome.layout);
        Self { widths, slopes_per_neuron, switchable, selection, genes: genome.genes.as_slice().into() }
    }

    fn into_genome(self) -> Arc<Genome> {
        let Self { widths, slopes_per_neuron, switchable, selection, genes } = self;
        Arc::new(Genome {
            layout: Arc::new(Layout { widths, slopes_per_neuron, switchable, selection }),
            genes: genes.into(),
        })
    }
}

#[derive(Serialize, Deserialize)]
enum StoredLineage {
    Known(u32),
    Bred(SmallVec<u32, 4>),
}

pub fn preface(transcript: &Transcript) -> Vec<u8> {
    codec::encode(&transcript.parents.iter().map(|&id| by_age(id, transcript.generation)).collect::<Vec<_>>())
}

fn by_age(id: Id, generation: u64) -> (u64, u16, u32) {
    (generation.wrapping_sub(id.generation), id.maker, id.slot)
}

fn from_age((age, maker, slot): (u64, u16, u32), generation: u64) -> Id {
    Id { generation: generation.wrapping_sub(age), maker, slot }
}

/// The parents and the new networks. They are in order, since parents are older.
fn cast(parents: &[Id], mut new: Vec<Id>) -> Vec<Id> {
    new.sort();
    [parents, &new].concat()
}

pub fn pack(transcript: &Transcript) -> Vec<u8> {
    let entries = || transcript.exchanges.iter().flat_map(|exchange| &exchange.entries);
    let cast = cast(
        &transcript.parents,
        entries().filter(|entry| entry.lineage != Lineage::Known).map(|entry| entry.id).collect(),
    );
    let mut strangers = BTreeMap::new();
    let mut next = 0;
    let mut place = |id: &Id| {
        // Most lists of ids are in order.
        next = match cast.get(next).filter(|&guess| guess == id).map_or_else(|| cast.binary_search(id), |_| Ok(next)) {
            Ok(place) => place + 1,
            Err(_) => {
                let known = cast.len() + strangers.len();
                *strangers.entry(*id).or_insert(known) + 1
            }
        };
        next as u32 - 1
    };
    let mut bits = |ids: &mut dyn Iterator<Item = &Id>| {
        let mut bits = vec![0_u8; cast.len().div_ceil(8)];
        ids.map(|id| place(id) as usize).for_each(|place| bits[place / 8] |= 1 << (place % 8));
        bits
    };
    let offered = bits(&mut transcript.allotments.iter().flat_map(|allotment| &allotment.offered));
    let survived = bits(&mut transcript.survivors.iter());
    let store = |Exchange { sender, purpose, rows, entries }: &Exchange| {
        let mut lineage = |entry: &Entry| match &entry.lineage {
            Lineage::Known => StoredLineage::Known(place(&entry.id)),
            Lineage::Bred(parents) => StoredLineage::Bred(parents.iter().map(&mut place).collect()),
        };
        let all_if = |any: fn(&Entry) -> bool| if entries.iter().any(any) { &entries[..] } else { &[] };
        StoredExchange {
            sender: *sender,
            purpose: *purpose,
            rows: *rows as u64,
            entries: entries.iter().map(|entry| (lineage(entry), entry.score.loss, entry.score.size)).collect(),
            trained_rows: all_if(|entry| entry.trained_rows > 0).iter().map(|entry| entry.trained_rows).collect(),
            genomes: all_if(|entry| entry.genome.is_some())
                .iter()
                .map(|entry| entry.genome.as_deref().map(StoredGenome::new))
                .collect(),
        }
    };
    let exchanges = transcript.exchanges.iter().map(store).collect();
    let mut strangers: Vec<_> = strangers.into_iter().collect();
    strangers.sort_unstable_by_key(|&(_, place)| place);
    codec::encode(&Record {
        strangers: strangers.into_iter().map(|(id, _)| by_age(id, transcript.generation)).collect(),
        exchanges,
        budgets: transcript.allotments.iter().map(|allotment| (allotment.maker, allotment.budget as u32)).collect(),
        offered: Bytes::new(&offered),
        survived: Bytes::new(&survived),
    })
}

fn unpack(record: &[u8], generation: u64, parents: Vec<Id>) -> Result<Transcript, String> {
    let record: Record<'_> = codec::decode(record)?;
    // Each maker numbers its new networks in the order in which it sent them.
    let mut made = BTreeMap::new();
    let mut new = Vec::new();
    for exchange in &record.exchanges {
        let slot = made.entry(exchange.sender).or_insert(0);
        for _ in exchange.entries.iter().filter(|entry| matches!(entry.0, StoredLineage::Bred(_))) {
            new.push(Id { generation, maker: exchange.sender, slot: *slot });
            *slot += 1;
        }
    }
    let mut known = cast(&parents, new.clone());
    let marked = |bits: &[u8]| {
        let is_set = |place: usize| bits.get(place / 8).is_some_and(|byte| byte >> (place % 8) & 1 == 1);
        known.iter().enumerate().filter(|(place, _)| is_set(*place)).map(|(_, &id)| id).collect::<Vec<_>>()
    };
    let mut offered = marked(record.offered);
    let survivors = marked(record.survived);
    let allotments = record.budgets.into_iter().map(|(maker, budget)| Allotment {
        maker,
        budget: budget as usize,
        offered: offered.extract_if(.., |id| id.maker == maker).collect(),
    });
    let allotments = allotments.collect();
    known.extend(record.strangers.into_iter().map(|stranger| from_age(stranger, generation)));

    let find = |place: u32| known.get(place as usize).copied().ok_or_else(|| format!("there is no network {place}"));
    let (mut new, mut exchanges) = (new.into_iter(), Vec::new());
    for StoredExchange { sender, purpose, rows, entries, trained_rows, genomes } in record.exchanges {
        let mut trained_rows = trained_rows.into_iter();
        let mut genomes = genomes.into_iter();
        let entries = entries.into_iter().map(|(lineage, loss, size)| {
            let (id, lineage) = match lineage {
                StoredLineage::Known(place) => (find(place)?, Lineage::Known),
                StoredLineage::Bred(places) => (
                    new.next().unwrap_or_default(),
                    Lineage::Bred(places.into_iter().map(find).collect::<Result<_, _>>()?),
                ),
            };
            let trained_rows = trained_rows.next().unwrap_or(0);
            let genome = genomes.next().flatten().map(StoredGenome::into_genome);
            Ok(Entry { id, lineage, trained_rows, score: Score { loss, size }, genome })
        });
        exchanges.push(Exchange {
            sender,
            purpose,
            rows: rows as usize,
            entries: entries.collect::<Result<_, String>>()?,
        });
    }
    Ok(Transcript { generation, parents, allotments, exchanges, survivors })
}

pub fn unpack_batch(batch: &Batch<'_>, first: u64) -> Result<Vec<Transcript>, String> {
    let ages: Vec<_> = codec::decode(batch.preface)?;
    let mut parents: Vec<_> = ages.into_iter().map(|age| from_age(age, first)).collect();
    let mut transcripts = Vec::new();
    for (generation, record) in (first..=u64::MAX).zip(&batch.records) {
        let transcript = unpack(record, generation, parents)?;
        parents = transcript.survivors.clone();
        transcripts.push(transcript);
    }
    Ok(transcripts)
}

/// The generations in the payload of one journal frame, which begins with generation `first`.
pub fn unpack_frame(payload: &[u8], first: u64) -> Result<Vec<Transcript>, String> {
    unpack_batch(&codec::decode(payload)?, first)
}
