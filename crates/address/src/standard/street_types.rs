//! The words for kinds of street, and for directions. In each entry the full word comes first, the standard
//! abbreviation second, and then other spellings.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy)]
pub struct Word {
    pub full: &'static str,
    pub short: &'static str,
}

/// USPS Publication 28, appendix C1.
const ENGLISH: &str = "\
    Alley Aly allee ally,Annex Anx anex annx,Arcade Arc,Avenue Ave av aven avenu avn avnue,Bayou Byu bayoo,Beach Bch,\
    Bend Bnd,Bluff Blf bluf,Bluffs Blfs,Bottom Btm bot bottm,Boulevard Blvd boul boulv,Branch Br brnch,Bridge Brg brdge,\
    Brook Brk,Brooks Brks,Burg Bg,Burgs Bgs,Bypass Byp bypa bypas byps,Camp Cp cmp,Canyon Cyn canyn cnyn,Cape Cpe,\
    Causeway Cswy causwa causway,Center Ctr cen cent centr centre cnter cntr,Centers Ctrs,Circle Cir circ circl crcl crcle,\
    Circles Cirs,Cliff Clf,Cliffs Clfs,Club Clb,Common Cmn,Commons Cmns,Corner Cor,Corners Cors,Course Crse,Court Ct crt,\
    Courts Cts,Cove Cv,Coves Cvs,Creek Crk,Crescent Cres cresent crecent crsent crsnt,Crest Crst,Crossing Xing crssng,Crossroad Xrd,\
    Crossroads Xrds,Curve Curv,Dale Dl,Dam Dm,Divide Dv div dvd,Drive Dr driv drv,Drives Drs,Estate Est,Estates Ests,\
    Expressway Expy exp expr express expw expwy,Extension Ext extn extnsn,Extensions Exts,Fall Fall,Falls Fls,\
    Ferry Fry frry,Field Fld,Fields Flds,Flat Flt,Flats Flts,Ford Frd,Fords Frds,Forest Frst forests,Forge Frg forg,\
    Forges Frgs,Fork Frk,Forks Frks,Fort Ft frt,Freeway Fwy freewy frway frwy,Garden Gdn gardn grden grdn,\
    Gardens Gdns grdns,Gateway Gtwy gatewy gatway gtway,Glen Gln,Glens Glns,Green Grn,Greens Grns,Grove Grv grov,\
    Groves Grvs,Harbor Hbr harb harbr hrbor,Harbors Hbrs,Haven Hvn,Heights Hts ht hgts,Highway Hwy highwy hiway hiwy hway,\
    Hill Hl,Hills Hls,Hollow Holw hllw hollows holws,Inlet Inlt,Island Is islnd,Islands Iss islnds,Isle Isle isles,\
    Junction Jct jction jctn junctn juncton,Junctions Jcts jctns,Key Ky,Keys Kys,Knoll Knl knol,Knolls Knls,Lake Lk,\
    Lakes Lks,Land Land,Landing Lndg lndng,Lane Ln,Light Lgt,Lights Lgts,Loaf Lf,Lock Lck,Locks Lcks,\
    Lodge Ldg ldge lodg,Loop Loop loops,Mall Mall,Manor Mnr,Manors Mnrs,Meadow Mdw,Meadows Mdws medows,Mews Mews,\
    Mill Ml,Mills Mls,Mission Msn missn mssn,Motorway Mtwy,Mount Mt mnt,Mountain Mtn mntain mntn mountin mtin,\
    Mountains Mtns mntns,Neck Nck,Orchard Orch orchrd,Oval Oval ovl,Overpass Opas,Park Park prk pk parks,\
    Parkway Pkwy parkwy pkway pky parkways pkwys,Pass Pass,Passage Psge,Path Path paths,Pike Pike pikes,Pine Pne,\
    Pines Pnes,Place Pl,Plain Pln,Plains Plns,Plaza Plz plza,Point Pt,Points Pts,Port Prt,Ports Prts,Prairie Pr prr,\
    Radial Radl rad radiel,Ramp Ramp,Ranch Rnch ranches rnchs,Rapid Rpd,Rapids Rpds,Rest Rst,Ridge Rdg rdge,Ridges Rdgs,\
    River Riv rvr rivr,Road Rd,Roads Rds,Route Rte rt,Row Row,Rue Rue,Run Run,Shoal Shl,Shoals Shls,Shore Shr shoar,\
    Shores Shrs shoars,Skyway Skwy,Spring Spg spng sprng,Springs Spgs spngs sprngs,Spur Spur spurs,\
    Square Sq sqr sqre squ,Squares Sqs sqrs,Station Sta statn stn,Stravenue Stra strav straven stravn strvn strvnue,\
    Stream Strm streme,Street St strt str,Streets Sts,Summit Smt sumit sumitt,Terrace Ter terr tce,Throughway Trwy,\
    Trace Trce traces,Track Trak tracks trk trks,Trafficway Trfy,Trail Trl tr trails trls,Trailer Trlr trlrs,\
    Tunnel Tunl tunel tunls tunnels tunnl,Turnpike Tpke tpk trnpk turnpk,Underpass Upas,Union Un,Unions Uns,\
    Valley Vly vally vlly,Valleys Vlys,Viaduct Via vdct viadct,View Vw,Views Vws,Village Vlg vill villag villg villiage,\
    Villages Vlgs,Ville Vl,Vista Vis vist vst vsta,Walk Walk walks,Wall Wall,Way Way wy,Ways Ways,Well Wl,Wells Wls";
/// Those that only other English-speaking countries have.
const COMMONWEALTH: &str = "Circuit Cct,Close Cl,Esplanade Esp,Parade Pde";

const DIRECTIONS: &str = "North N no,South S so,East E,West W,Northeast NE,Northwest NW,Southeast SE,Southwest SW";

/// Each with the countries that use it. These words come first in a name, and the first form is the one to write.
const LEADING: [(&str, &str); 7] = [
    (
        "FR BE CH LU MC CA GF GP MQ NC PF RE YT DZ MA TN SN CI",
        "Rue r,Avenue av ave,Boulevard bd bld blvd boul,Place pl,Allée all,Chemin ch chem,Impasse imp,Route rte,Quai,\
         Cours crs,Square sq,Passage pass",
    ),
    (
        "ES MX AR BO CL CO CR CU DO EC GT HN NI PA PE PY SV UY VE",
        "Calle c cl cll,Avenida av avd avda ave,Plaza pl plza pza,Paseo po pso,Carretera ctra carr,Carrera cra kr,\
         Camino cno,Calzada calz,Pasaje pje,Ronda rda,Jirón jr",
    ),
    ("PT BR AO CV MZ", "Rua r,Avenida av,Praça pc pca,Travessa tv trav,Alameda al,Estrada estr,Rodovia rod,Largo lg"),
    ("IT SM VA CH", "Via,Viale vle,Piazza pza pzza,Piazzale ple,Corso cso,Largo lgo,Vicolo vic"),
    ("PL", "ul. ulica,al. aleja,pl. plac,os. osiedle"),
    ("RO MD", "Strada str,Bulevardul bd bdul blvd,Calea cal"),
    ("ID MY", "Jalan jl jln"),
];

/// All take a word in lower case, with no dot.
pub fn english(word: &str) -> Option<Word> {
    static WORDS: LazyLock<HashMap<String, Word>> = LazyLock::new(|| index(ENGLISH));
    WORDS.get(word).copied()
}

pub fn commonwealth(word: &str) -> Option<Word> {
    static WORDS: LazyLock<HashMap<String, Word>> = LazyLock::new(|| index(COMMONWEALTH));
    english(word).or_else(|| WORDS.get(word).copied())
}

pub fn direction(word: &str) -> Option<Word> {
    static WORDS: LazyLock<HashMap<String, Word>> = LazyLock::new(|| index(DIRECTIONS));
    WORDS.get(word).copied()
}

/// With no country, the first language that has the word decides.
pub fn leading(word: &str, country: Option<&str>) -> Option<&'static str> {
    static WORDS: LazyLock<[HashMap<String, Word>; 7]> = LazyLock::new(|| LEADING.map(|(_, words)| index(words)));
    LEADING.iter().zip(&*WORDS).find_map(|((countries, _), words)| {
        words.get(word).filter(|_| country.is_none_or(|it| super::is_among(countries, it))).map(|found| found.full)
    })
}

fn index(list: &'static str) -> HashMap<String, Word> {
    let mut words = HashMap::default();
    for entry in list.split(',') {
        let mut spellings = entry.split(' ');
        let full = spellings.next().unwrap_or(entry);
        let word = Word { full, short: spellings.next().unwrap_or(full) };
        words.extend(entry.split(' ').map(|spelling| (weir_spelling::fold(spelling), word)));
    }
    words
}
