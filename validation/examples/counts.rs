//! Replays the built-in manifest without timing: `counts CORPUS LIMIT [ID]...`.

use cyclewarp_validation::{Manifest, Options, Status, validate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [corpus, limit, only @ ..] = &args[..] else {
        return Err("usage: counts CORPUS LIMIT [ID]...".into());
    };
    let mut options = Options::default();
    (options.counts_only, options.instruction_limit) = (true, limit.parse::<f64>()? as u64);
    let validation =
        validate(&Manifest::built_in().only(only)?, corpus.as_ref(), &options, &|_| ())?;
    print!("{validation}");
    for case in validation.cases.iter().filter(|case| case.status <= Status::Mismatch) {
        for agreement in case.per_pc.iter().filter(|agreement| agreement.error > 0.0) {
            println!("{}: {}", case.id, serde_json::to_string(agreement)?);
        }
    }
    Ok(())
}
