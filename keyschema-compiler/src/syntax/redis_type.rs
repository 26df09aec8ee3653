//! The `type` of a family.

use crate::words::words;

words! {
    /// What a key holds.
    pub enum RedisType {
        String = "string", Hash = "hash", List = "list", Set = "set", Zset = "zset", Stream = "stream", Channel = "channel",
        Json = "json", Bloom = "bloom", Cuckoo = "cuckoo", Cms = "cms", TopK = "topk", TDigest = "tdigest",
        TimeSeries = "timeseries", VectorSet = "vectorset",
    }
}

impl RedisType {
    /// Every type but `channel`.
    pub fn stored() -> Vec<Self> {
        Self::ALL.iter().copied().filter(|&redis_type| redis_type != Self::Channel).collect()
    }

    /// The type's name in messages, to follow "a": "hash", "Bloom filter".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Json => "JSON document",
            Self::Bloom => "Bloom filter",
            Self::Cuckoo => "cuckoo filter",
            Self::Cms => "count-min sketch",
            Self::TopK => "top-k list",
            Self::TDigest => "t-digest",
            Self::TimeSeries => "time series",
            Self::VectorSet => "vector set",
            _ => self.name(),
        }
    }

    /// `types` in a message, to follow "needs a": "set or zset".
    pub fn any_of(types: &[Self]) -> String {
        match types {
            [] => "type that schemas cannot name".to_owned(),
            _ if types == Self::stored() => "stored key".to_owned(),
            _ => types.iter().map(|redis_type| redis_type.noun()).collect::<Vec<_>>().join(" or "),
        }
    }

    /// The type for which a server's TYPE gives `reply`.
    pub fn from_reply(reply: &str) -> Option<Self> {
        Some(match reply {
            "ReJSON-RL" => Self::Json,
            "MBbloom--" => Self::Bloom,
            "MBbloomCF" => Self::Cuckoo,
            "CMSk-TYPE" => Self::Cms,
            "TopK-TYPE" => Self::TopK,
            "TDIS-TYPE" => Self::TDigest,
            "TSDB-TYPE" => Self::TimeSeries,
            _ => return Self::from_name(reply),
        })
    }
}
