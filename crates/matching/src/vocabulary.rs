//! The few words that matching knows beforehand, all folded. Whatever else is common it learns from the table.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

type Words = LazyLock<HashSet<&'static str>>;

fn set(words: &'static str) -> HashSet<&'static str> {
    words.split_ascii_whitespace().collect()
}

/// Whether a value is what people type when they have none.
pub fn is_stand_in(folded: &str) -> bool {
    static PHRASES: Words = LazyLock::new(|| {
        "unknown,unk,n a,none,null,nil,nan,missing,not known,not available,not applicable,not provided,not given,\
         not specified,unspecified,undefined,tbd,tba,no name,noname,name unknown,anonymous,no address,no email,\
         no phone,no data,blank,empty,various,dummy,test test,unbekannt,keine,k a,inconnu,inconnue,desconocido,\
         sconosciuto,onbekend,desconhecido,no fixed abode,unknown unknown,xx,xxx,xxxx,xxxxx,na na"
            .split(',')
            .collect()
    });
    folded.is_empty() || (folded.len() <= 15 && PHRASES.contains(folded))
}

/// Whether a word joins others, and says nothing itself.
pub fn is_filler(word: &str) -> bool {
    matches!(word, "the" | "and" | "of" | "und" | "et")
}

/// Whether a word belongs to the family name that follows it.
pub fn is_particle(word: &str) -> bool {
    static WORDS: Words = LazyLock::new(|| {
        set("van von de der den del della di da das do dos du la le ter ten bin ibn al el mac mc o st zu")
    });
    word.len() <= 5 && WORDS.contains(word)
}

/// Whether the word after this one names a part of a building.
pub fn is_unit(word: &str) -> bool {
    matches!(word, "apt" | "apartment" | "unit" | "suite" | "ste" | "flat" | "room" | "rm" | "floor" | "whg")
}

/// The first of each group stands for the others.
const STREET_TYPES: &str = "st street str strasse,ave avenue av avenida avda,rd road,blvd boulevard blv bd,dr drive,\
    ln lane,ct court,pl place platz plaza,sq square,cres crescent cr,cl close,cct circuit,cir circle,hwy highway,\
    pkwy parkway,ter terrace tce,way wy,pde parade,trl trail,gdns gardens,rue,via,calle,rua,weg,allee,gasse,straat,\
    laan,ul ulica,chemin,viale,piazza";
const STREET_WORDS: &str = "n north,s south,e east,w west,ne northeast,nw northwest,se southeast,sw southwest,\
    mt mount,ft fort,st saint,1st first,2nd second,3rd third,4th fourth,5th fifth,6th sixth,7th seventh,8th eighth,\
    9th ninth,10th tenth,11th eleventh,12th twelfth";

fn spellings(groups: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    groups.split(',').flat_map(|group| {
        let usual = group.split(' ').next().unwrap_or(group);
        group.split(' ').map(move |word| (word, usual))
    })
}

pub fn is_street_type(word: &str) -> bool {
    static WORDS: Words = LazyLock::new(|| spellings(STREET_TYPES).map(|(word, _)| word).collect());
    WORDS.contains(word)
}

/// One spelling for each word of a street that has several.
pub fn street_word(word: &str) -> &str {
    static USUAL: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| spellings(STREET_TYPES).chain(spellings(STREET_WORDS)).collect());
    USUAL.get(word).copied().unwrap_or(word)
}
