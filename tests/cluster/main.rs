//! Tests against real servers. `scripts/test` runs them.

mod apart;
mod clients;
mod commands;
mod groups;
mod hot;
mod scripts;
mod transactions;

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
