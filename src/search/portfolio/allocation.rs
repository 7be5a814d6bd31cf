//! The self-adaptive allocation of offspring (thesis eq. 4.11), with a floor under each share.

use rand::seq::SliceRandom;

use crate::random::Stream;

/// Whole budgets that sum to `total`, in proportion to `merits` as far as the `floors` allow.
/// Gives nothing where no merit is positive, since eq. 4.11 is then 0 ÷ 0.
pub fn allot(merits: &[f64], floors: &[usize], total: usize, stream: &mut Stream) -> Option<Vec<usize>> {
    if !merits.iter().any(|&merit| merit > 0.0) {
        return None;
    }
    // Raising one share to its floor lowers the others, which may push another below its own.
    let mut floored = vec![false; merits.len()];
    let shares = loop {
        let mut spare = total;
        let mut merit = 0.0;
        for member in 0..merits.len() {
            if floored[member] { spare -= floors[member] } else { merit += merits[member] }
        }
        let share =
            |member: usize| if floored[member] { floors[member] as f64 } else { merits[member] / merit * spare as f64 };
        let shares: Vec<_> = (0..merits.len()).map(share).collect();
        match (0..merits.len()).find(|&member| shares[member] + 1e-9 < floors[member] as f64) {
            Some(member) => floored[member] = true,
            None => break shares,
        }
    };
    let mut budgets: Vec<_> = shares.iter().map(|share| (share + 1e-9) as usize).collect();
    let mut short: Vec<_> =
        (0..merits.len()).filter(|&member| shares[member] > budgets[member] as f64 + 1e-9).collect();
    short.shuffle(stream);
    let remainder = total - budgets.iter().sum::<usize>();
    short.into_iter().take(remainder).for_each(|member| budgets[member] += 1);
    Some(budgets)
}

/// One member's part of a generation's lead, which those that bred most share. Nobody breeds in generation 0.
pub fn superiority(own: u32, all: impl Iterator<Item = u32> + Clone) -> f64 {
    let leads = own > 0 && all.clone().all(|other| other <= own);
    if leads { 1.0 / all.filter(|&other| other == own).count() as f64 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::random::stream;

    fn allotted(merits: &[f64], floors: &[usize], total: usize, seed: u64) -> Option<Vec<usize>> {
        allot(merits, floors, total, &mut stream(seed, 0, 0, "test"))
    }

    #[test]
    fn shares_follow_the_merits_above_the_floor() {
        assert_eq!(allotted(&[0.5, 0.3, 0.2], &[5; 3], 100, 0), Some(vec![50, 30, 20]));
        assert_eq!(allotted(&[0.6, 0.2, 0.0], &[20; 3], 100, 0), Some(vec![60, 20, 20]));
        assert_eq!(allotted(&[0.9, 0.1, 0.0], &[0, 9, 30], 100, 0), Some(vec![61, 9, 30]));
    }

    #[test]
    fn each_member_gets_the_remainder_under_some_seed() {
        let draws: Vec<_> = (0..30).filter_map(|seed| allotted(&[1.0; 3], &[0; 3], 64, seed)).collect();
        assert!((0..3).all(|member| draws.iter().any(|budgets| budgets[member] == 22)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn budgets_sum_to_the_population_and_keep_their_floors(
            members in vec((0..6_u32, 1..40_u32, 0..15_usize), 1..8), spare in 0..60_usize, seed: u64,
        ) {
            let merits: Vec<_> = members.iter().map(|&(survivors, made, _)| f64::from(survivors) / f64::from(made)).collect();
            let floors: Vec<_> = members.iter().map(|member| member.2).collect();
            let total = floors.iter().sum::<usize>() + spare;
            let budgets = allotted(&merits, &floors, total, seed);
            prop_assert_eq!(budgets.is_none(), members.iter().all(|member| member.0 == 0));
            if let Some(budgets) = budgets {
                prop_assert_eq!(budgets.iter().sum::<usize>(), total);
                prop_assert!(budgets.iter().zip(&floors).all(|(budget, floor)| budget >= floor));
            }
        }
    }
}
