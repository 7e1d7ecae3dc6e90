//! The page, put together from the files in `page/`.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::http::Response;

const HTML: &str = include_str!("../page/index.html");
const STYLE: &str = include_str!("../page/style.css");
const SCRIPT: &str =
    concat!(include_str!("../page/format.js"), include_str!("../page/chart.js"), include_str!("../page/main.js"));

/// The browser runs this very script and no other, so even a name that got into the page as markup would do nothing.
static ALLOWED_SOURCES: LazyLock<String> = LazyLock::new(|| {
    let [script, style] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!("script-src 'sha256-{script}'; style-src 'sha256-{style}'; connect-src 'self'; img-src data:")
});

pub fn response() -> Response {
    let html = HTML
        .replace("<style></style>", &format!("<style>{STYLE}</style>"))
        .replace("<script></script>", &format!("<script>{SCRIPT}</script>"));
    let mut response = Response::ok("text/html; charset=utf-8", html);
    response.allowed_sources = &ALLOWED_SOURCES;
    response
}
