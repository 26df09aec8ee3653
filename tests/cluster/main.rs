//! Tests against real servers. `scripts/test` runs them.

mod absent_values;
mod apart;
mod bank;
mod clients;
mod commands;
mod connections;
mod faults;
mod functions;
mod generic;
mod groups;
mod hot;
mod optimistic;
mod owners;
mod pipelines;
mod script_limits;
mod scripts;
mod shapes;
mod transactions;
mod values;
mod with_fred;
mod with_tools;
mod wrappers;

mod shop {
    keyschema::include_schema!("schemas/shop.toml");
}

mod asynq {
    keyschema::include_schema!("schemas/asynq.toml");
}

mod redisson {
    keyschema::include_schema!("schemas/redisson.toml");
}

mod typed {
    keyschema::include_schema!("tests/cluster/typed.toml");
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
