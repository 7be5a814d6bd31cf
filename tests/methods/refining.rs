//! BOHTA-P and BOHTA-I.

use bohta::{breeding::Id, search::messages::Purpose};

use crate::{common::plan, quadrants, search, summary, test_score};

#[test]
fn bohta_p_searches_as_bohta_does_and_then_improves_the_front() {
    let table = quadrants(400);
    let [plain, polished] = ["refine.when=never", "refine.when=end"]
        .map(|when| summary(&plan(&table, "bohta-p", &["network.width=8", when], 16)));
    assert_eq!(plain.digest, polished.digest);
    assert!(test_score(&plain) < 0.8 && test_score(&polished) > 0.9, "{:?} {:?}", plain.front, polished.front);
}

#[test]
fn bohta_i_writes_the_refined_front_back_after_each_epoch_and_credits_nobody() {
    // 240 training rows make 8 batches.
    let mut search = search(&quadrants(400), "bohta-i", &["network.width=8"]);
    for generation in 0..=24 {
        let (transcript, step) = search.advance();
        let refinements = transcript.exchanges.iter().filter(|exchange| exchange.purpose == Purpose::Refine);
        let refined: Vec<_> = refinements.flat_map(|exchange| &exchange.entries).collect();
        assert_eq!(!refined.is_empty(), generation % 8 == 7, "generation {generation}");
        assert_eq!(transcript.survivors.len(), 65);
        for entry in refined {
            assert!(entry.id.maker == Id::COORDINATOR && transcript.survivors.contains(&entry.id));
            // The best epoch, and two more for the patience.
            assert!(entry.trained_rows >= 3 * 240);
        }
        let bred: u32 = step.shares.iter().map(|share| share.offspring).sum();
        assert_eq!(bred, if generation == 0 { 0 } else { 65 });
    }
    assert!(test_score(&summary(&plan(&quadrants(400), "bohta-i", &["network.width=8"], 24))) > 0.9);
}
