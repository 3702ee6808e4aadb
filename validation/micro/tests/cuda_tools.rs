//! The listings against their sources. `tools/install-cuda-tools` installs the compiler.

#[path = "../examples/compile-micro/listing.rs"]
mod listing;

#[test]
#[ignore = "needs NVIDIA's tools"]
fn the_listings_are_what_their_sources_compile_to() {
    for source in cyclewarp_micro::sources() {
        let compiled = listing::compile(source).unwrap();
        assert!(
            compiled == source.listing,
            "{} for {} differs, first at {:?}; see examples/compile-micro",
            source.name,
            source.arch,
            compiled.lines().zip(source.listing.lines()).find(|(new, committed)| new != committed),
        );
    }
}
