//! A line on the terminal that shows how far a long job is.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It draws nothing unless standard error is a terminal, and its line is cleared when it is dropped.
pub fn bar(things: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{bar:30} {pos}/{len} {msg}"),
        None => (ProgressBar::no_length(), "{pos} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    bar.with_style(style).with_message(things).with_finish(ProgressFinish::AndClear)
}
