//! The journal's messages in the form that people and scripts read.

use serde::Serialize;

use crate::search::{
    Id,
    messages::{Entry, Exchange, Lineage, Purpose, Transcript},
};

const COORDINATOR: &str = "coordinator";

#[derive(Debug, PartialEq, Serialize)]
pub struct Message<'a> {
    pub generation: u64,
    pub from: &'a str,
    pub to: &'a str,
    #[serde(flatten)]
    body: Body<'a>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Body<'a> {
    Order { budget: usize, parents: Vec<String> },
    Job { purpose: Purpose, rows: usize, networks: Vec<Asked> },
    Scores { networks: Vec<Answered<'a>> },
    Brood { offered: Vec<String> },
    Selection { survivors: Vec<String> },
}

#[derive(Debug, PartialEq, Serialize)]
struct Asked {
    id: String,
    /// Only a new network has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    parents: Option<Vec<String>>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Answered<'a> {
    id: String,
    loss: f32,
    size: u32,
    trained_rows: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    genome: Option<Genes<'a>>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Genes<'a> {
    widths: &'a [usize],
    genes: &'a [f32],
}

pub(super) fn maker_name(maker: u16, roster: &[String]) -> &str {
    usize::from(maker).checked_sub(1).and_then(|place| roster.get(place)).map_or(COORDINATOR, String::as_str)
}

/// Such as `12/nsde/3`: the generation, the maker, and the slot.
pub fn name_of(id: Id, roster: &[String]) -> String {
    format!("{}/{}/{}", id.generation, maker_name(id.maker, roster), id.slot)
}

impl<'a> Message<'a> {
    /// In the order in which one thread would send them.
    pub fn all_of(transcript: &'a Transcript, roster: &'a [String]) -> Vec<Self> {
        let names = |ids: &[Id]| ids.iter().map(|&id| name_of(id, roster)).collect();
        let message = |from, to, body| Self { generation: transcript.generation, from, to, body };
        let exchange = |Exchange { sender, purpose, rows, entries }: &'a Exchange| {
            let asked = entries.iter().map(|entry| Asked {
                id: name_of(entry.id, roster),
                parents: if let Lineage::Bred(parents) = &entry.lineage { Some(names(parents)) } else { None },
            });
            let answered = entries.iter().map(|Entry { id, score, trained_rows, genome, .. }| Answered {
                id: name_of(*id, roster),
                loss: score.loss,
                size: score.size,
                trained_rows: *trained_rows,
                genome: genome
                    .as_ref()
                    .map(|genome| Genes { widths: &genome.layout.widths, genes: genome.genes.as_slice() }),
            });
            let sender = maker_name(*sender, roster);
            [
                message(sender, "evaluators", Body::Job { purpose: *purpose, rows: *rows, networks: asked.collect() }),
                message("evaluators", sender, Body::Scores { networks: answered.collect() }),
            ]
        };

        let mut exchanges = transcript.exchanges.iter().peekable();
        let mut next_of = |sender: u16| exchanges.next_if(|next| next.sender == sender);
        let rescored = transcript.exchanges.first().filter(|first| first.purpose == Purpose::Rescore);
        let mut messages: Vec<_> =
            rescored.and_then(|_| next_of(Id::COORDINATOR)).into_iter().flat_map(exchange).collect();
        for allotment in &transcript.allotments {
            let maker = maker_name(allotment.maker, roster);
            let order = Body::Order { budget: allotment.budget, parents: names(&transcript.parents_of_orders()) };
            messages.push(message(COORDINATOR, maker, order));
            messages.extend(std::iter::from_fn(|| next_of(allotment.maker)).flat_map(exchange));
            messages.push(message(maker, COORDINATOR, Body::Brood { offered: names(&allotment.offered) }));
        }
        messages.extend(exchanges.flat_map(exchange));
        messages.push(message(COORDINATOR, "recorder", Body::Selection { survivors: names(&transcript.survivors) }));
        messages
    }
}
