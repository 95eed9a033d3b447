//! Classifies a file's content by its name.

const LOCK_FILE_NAMES: &str = "Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml \
    bun.lock bun.lockb deno.lock poetry.lock uv.lock pdm.lock Pipfile.lock pixi.lock pylock.toml Gemfile.lock \
    composer.lock go.sum go.work.sum flake.lock mix.lock pubspec.lock Podfile.lock Package.resolved \
    packages.lock.json gradle.lockfile .terraform.lock.hcl MODULE.bazel.lock conan.lock renv.lock";

const BINARY_EXTENSIONS: &str = "png jpg jpeg gif webp avif bmp ico icns tif tiff psd heic pdf doc docx xls \
    xlsx ppt pptx odt ods woff woff2 ttf otf eot mp3 mp4 m4a wav ogg flac webm mov avi mkv zip gz tgz bz2 xz \
    zst 7z tar jar war whl class pyc wasm so dylib dll exe a o bin sqlite sqlite3 db parquet npy npz pkl pt \
    onnx safetensors gguf mo DS_Store glb fbx blend h5 hdf5 coverage lockb p12 pfx jks";

/// Code, and the configuration formats that can run code.
const SOURCE_EXTENSIONS: &str = "py pyi pyw pyx ipynb js mjs cjs jsx ts mts cts tsx vue svelte astro rs go c \
    h cc cpp cxx hh hpp hxx cu m mm cs fs vb java kt kts scala groovy gradle clj cljs swift dart rb rake \
    erb php pl pm lua r jl ex exs erl hs ml nim zig sol asm s sh bash zsh fish ksh ps1 psm1 psd1 bat cmd vbs \
    awk tcl sql html htm css scss less xml json jsonc yaml yml toml ini cfg conf env tf hcl nix cmake mk \
    bzl proto graphql md";

const SOURCE_FILE_NAMES: &str = "Makefile GNUmakefile Dockerfile Containerfile Jenkinsfile Rakefile Gemfile \
    Vagrantfile Justfile Procfile BUILD WORKSPACE .envrc .bashrc .zshrc .profile";

pub(super) fn is_lock_file(path: &str) -> bool {
    contains_word(LOCK_FILE_NAMES, extract_file_name(path))
}

pub(super) fn has_binary_extension(path: &str) -> bool {
    contains_word(BINARY_EXTENSIONS, extract_extension(path))
}

pub(super) fn has_source_name(path: &str) -> bool {
    contains_word(SOURCE_EXTENSIONS, extract_extension(path))
        || contains_word(SOURCE_FILE_NAMES, extract_file_name(path))
}

pub(super) fn is_notebook(path: &str) -> bool {
    extract_extension(path).eq_ignore_ascii_case("ipynb")
}

fn extract_file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, file_name)| file_name)
}

fn extract_extension(path: &str) -> &str {
    extract_file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn contains_word(word_list: &str, word: &str) -> bool {
    word_list.split_ascii_whitespace().any(|candidate| candidate.eq_ignore_ascii_case(word))
}
