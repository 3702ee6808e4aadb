//! The kernels that are built in, as `example:NAME`.

const EXAMPLES: [(&str, &str); 3] = [
    ("vecadd", include_str!("../kernels/vecadd.sass")),
    ("sgemm", include_str!("../kernels/sgemm.sass")),
    ("pointer-chase", include_str!("../kernels/pointer-chase.sass")),
];

/// The names that can follow `example:`.
pub fn example_names() -> impl Iterator<Item = &'static str> {
    EXAMPLES.iter().map(|&(name, _)| name)
}

pub(crate) fn find(name: &str) -> Result<&'static str, String> {
    let found = EXAMPLES.iter().find(|&&(own, _)| own == name).map(|&(_, text)| text);
    let names = || example_names().collect::<Vec<_>>().join(", ");
    found.ok_or_else(|| format!("there is no such example; choose one of {}", names()))
}
