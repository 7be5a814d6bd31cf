//! Tables long enough for threads to share one network's rows.

use crate::{common, quadrants};

#[test]
fn splitting_rows_between_threads_changes_no_bit() {
    let table = quadrants(9000);
    let cases: [(_, &[_]); 4] = [
        ("pso", &["population=2"]),
        ("pso", &["population=5", "continuation.growth=adaptive"]),
        ("bohta", &["population=6", "data.batch=3000"]),
        ("auto", &[]),
    ];
    for (scenario, changes) in cases {
        let plan = common::plan(&table, scenario, changes, 6);
        let [one, several] = [1, 5].map(|threads| bohta::train(&plan, &common::threads(threads)).unwrap().summary);
        assert_eq!((one.digest, one.front), (several.digest, several.front), "{scenario} with {changes:?}");
    }
}
