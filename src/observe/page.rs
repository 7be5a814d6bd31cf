//! The page as one HTML file, which needs nothing else. Its sources are in `page/`.

use serde_json::{Map, Value, json};

macro_rules! modules {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name, ".js")))),*] };
}

/// Each is imported as `bohta/NAME`.
const MODULES: &[(&str, &str)] = modules!(
    "charts/card",
    "charts/lines",
    "charts/names",
    "charts/plot",
    "charts/save",
    "charts/scale",
    "charts/timeplot",
    "colours",
    "dom",
    "format",
    "main",
    "masthead",
    "memory",
    "news",
    "panels/curves",
    "panels/fit",
    "panels/front",
    "panels/header",
    "panels/member",
    "panels/network",
    "panels/pace",
    "panels/population",
    "panels/recipes",
    "panels/shares",
    "panels/transport",
    "result/card",
    "result/columns",
    "result/headline",
    "result/scores",
    "runs/charts",
    "runs/groups",
    "runs/main",
    "runs/tables",
    "source",
    "state",
    "study/boxes",
    "study/dynamics",
    "study/main",
    "study/ranks",
    "study/savings",
    "words",
);

const STYLES: [&str; 6] = [
    include_str!("page/styles/base.css"),
    include_str!("page/styles/top.css"),
    include_str!("page/styles/cards.css"),
    include_str!("page/styles/charts.css"),
    include_str!("page/styles/study.css"),
    include_str!("page/styles/narrow.css"),
];

/// The page with `module` in charge. `recording` holds the answers of an offline page, and with null it asks its server.
pub fn starting_at(module: &str, recording: &Value) -> String {
    // An import map of data URLs lets modules import each other inside one file, with no bundler.
    let import = |(name, code): &(&str, &str)| {
        let code = format!("{code}//# sourceURL={name}.js").replace('%', "%25").replace('#', "%23");
        let url = format!("data:text/javascript;charset=utf-8,{}", code.replace('\n', "%0A"));
        (format!("bohta/{name}"), url.into())
    };
    let imports = json!({ "imports": MODULES.iter().map(import).collect::<Map<_, _>>() });
    let head = format!(
        "<style>\n{}</style>\n<script type=\"importmap\">{}</script>\n\
         <script type=\"application/json\" id=\"recording\">{}</script>",
        STYLES.concat(),
        inside_script(&imports),
        inside_script(recording),
    );
    include_str!("page/index.html").replacen("bohta/main", &format!("bohta/{module}"), 1).replacen(
        "<!-- embedded -->",
        &head,
        1,
    )
}

/// JSON that cannot end its script element, whatever its text holds.
fn inside_script(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}
