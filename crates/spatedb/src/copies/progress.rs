//! A progress bar, which shows only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const MEASURED: &str = "{msg} {wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left";
const UNMEASURED: &str = "{msg} {spinner} {elapsed}";

/// Is told of each step, as a [`spatedb_replication::Progress`], and vanishes when it is dropped.
pub fn bar(first_stage: &'static str) -> impl FnMut(&'static str, u64, u64) {
    let (bar, mut shown) = (ProgressBar::no_length().with_finish(ProgressFinish::AndClear), "");
    bar.enable_steady_tick(Duration::from_millis(100));
    let mut show = move |stage, done, total| {
        if std::mem::replace(&mut shown, stage) != stage {
            let template = if total == 0 { UNMEASURED } else { MEASURED };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            bar.set_message(stage);
            bar.set_length(total);
            bar.reset();
        }
        bar.set_position(done);
    };
    show(first_stage, 0, 0);
    show
}
