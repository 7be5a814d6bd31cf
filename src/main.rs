/// Each generation drops thousands of vectors, some on the recorder's thread, which the system's allocator takes badly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    bohta::cli::main(bohta::Registry::default())
}
