//! Links the commands at a fixed address where that is known to work. Relocating their tables at each start
//! would touch a hundred pages, which is a fifth of the time that a small file takes.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|triple| triple.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
