//! The closed classes of words in names, folded, in the languages that are most often met.

use std::sync::OnceLock;

use foldhash::HashSet;

pub struct List {
    text: &'static str,
    words: OnceLock<HashSet<&'static str>>,
}

impl List {
    pub const fn new(text: &'static str) -> List {
        List { text, words: OnceLock::new() }
    }

    pub fn has(&self, key: &str) -> bool {
        self.words.get_or_init(|| self.text.split_whitespace().collect()).contains(key)
    }
}

/// Whether a folded word is a title and hardly ever a name, as `dr` is and `major` is not.
pub fn is_title(word: &str) -> bool {
    TITLES.has(word) || word == "ms" || word == "herr"
}

/// Likewise for what follows a name: `jr`, `iii`, `phd`.
pub fn is_suffix(word: &str) -> bool {
    SUFFIXES.has(word) || word == "md"
}

/// Titles wherever they stand.
pub static TITLES: List = List::new(
    "mr mrs miss mx mister messrs mmes dr drs prof professor professeur profesor profesora professore professoressa \
    rev revd reverend fr msgr monsignor capt sgt ssgt cpl lt ltcol lieut lieutenant cmdr cdr atty supt cllr honorable \
    honourable frau herrn fraulein frl dipling diplkfm diplkffr diplinf drmed drphil drjur dring drrernat mme mlle \
    monsieur madame mademoiselle sra srta senor senora senorita senhor senhora dra sigra signor signore signora dott \
    dottssa dottore dottoressa avv dhr mevr mevrouw mw smt shrimati gospodin gospozha",
);

/// Titles before a name, though some are family names after one.
pub static LEADING_TITLES: List = List::new(
    "ms sr sir dame lord lady madam doctor doktor docteur herr father sister brother mother pastor rabbi imam bishop \
    archbishop cardinal deacon chaplain pope judge captain colonel general admiral commander sergeant corporal officer \
    detective inspector senator representative congressman congresswoman governor mayor president ambassador chancellor \
    councillor councilman councilwoman alderman commissioner attorney sheriff rt pvt maj brig adm gov pres ing lic mgr \
    mtro arq pani shri sheikh shaykh ustadz datuk dato puan encik bapak ibu bayan maitre padre fray",
);

/// Titles only with a dot, or before a whole name.
pub static DOUBTFUL_TITLES: List = List::new(
    "hon gen col sen rep det eng engr ir mag sig rag me med phil jur rer nat habil hc univ doc adv pr br major justice \
    master chief elder coach baron baroness count countess prince princess queen dona sri pan haji hajji right most very",
);

/// Titles that go with a given name.
pub static FAMILIAR_TITLES: List = List::new("sir dame sister brother dona fray pope");

/// Suffixes wherever they stand but first.
pub static SUFFIXES: List = List::new(
    "jr jnr sr snr ii iii iv vii viii 2nd 3rd 4th 5th phd dphil esq esquire dds dmd dvm dpm cpa cfa cfp mba msc bsc llb \
    llm edd psyd pharmd lcsw msw mph facs facp facc frcs frcp obe mbe cbe kbe ceo cfo cto",
);

/// Suffixes after a whole name. After less they are initials, or names.
pub static LATE_SUFFIXES: List = List::new(
    "md jd rn np dc od pt pe qc kc mp ms bs dd sj bsn msn lpn aprn crna fnp pac dpt rph aia pmp clu chfc mfa mpa mbbs \
    lld frs usn usa usaf usmc ret retired junior senior filho neto sobrinho v ix",
);

/// The same, if a comma, dots or capitals also show it.
pub static DOUBTFUL_SUFFIXES: List = List::new("ma ba do pa vi ea op sc pc med meng beng");

pub static PARTICLES: List = List::new(
    "van von vom zu zum zur der den ter ten te t het op de del dela della delle dello dei degli di da das dos do du des \
    la le les las los lo d af av al el ul bin binti bint ibn ben bat abu ap mac mc o st ste saint san santa vander vanden \
    vd ni nic ui",
);

/// Words that no person's name has.
pub static OF_ORGANISATIONS: List = List::new(
    "academy administration agency airlines airways alliance apartments architects assn assoc associates association \
    authority auto automotive bakery bancorp bank boutique brewery brewing bros brothers builders bureau cafe capital center \
    centre charity chemicals cie clinic club coalition college commission committee communications company \
    construction consultants consulting contractors cooperative council county dba dental department dept design \
    development distributors electric electronics energy engineering enterprise enterprises entertainment equipment \
    estate federation financial foods foundation fund global group healthcare holding holdings hospital hotel \
    industries institute insurance international intl investments laboratories labs league library logistics \
    management manufacturing marketing media medical mfg ministries ministry motors museum national network office \
    offices organisation organization partners partnership pharma pharmaceuticals pharmacy plumbing productions \
    products properties publishing realty restaurant school securities service services shop society software solutions \
    sons store stores studio studios supply systems technologies technology telecom trading transport trucking trust \
    union university ventures baptist catholic episcopal lutheran methodist presbyterian basilica cathedral mosque \
    synagogue cpas brands bistro brasserie caffe deli pizza pizzeria sushi trattoria salon garage landscaping roofing \
    deutsche apotheke autohaus backerei bundesamt gebr gebruder gemeinde gesellschaft gruppe hochschule institut klinik klinikum \
    krankenhaus sohne sparkasse stadtwerke stiftung universitat verband verein verlag versicherung volksbank werke \
    agence assurances atelier banque boulangerie centre clinique compagnie credit ecole editions entreprise \
    etablissements ets fils fondation freres groupe hopital lycee mairie pharmacie societe universite \
    agencia asociacion associacao ayuntamiento banco centro cia clinica colegio comercial comercio compania companhia \
    construcciones constructora construtora cooperativa distribuidora editora editorial empresa escola escuela farmacia \
    fundacao fundacion grupo hermanos hijos hnos industria industrias instituto inversiones irmaos ministerio \
    restaurante servicios servicos sociedad sociedade supermercado talleres transportes universidad universidade \
    assicurazioni associazione azienda banca comune costruzioni figli flli fondazione fratelli gruppo impresa istituto \
    officine ospedale ristorante societa universita gemeente groep stichting universiteit vereniging ziekenhuis zonen \
    universitet uniwersytet fundacja przedsiebiorstwo zaklad spolka zavod kompaniya gruppa sanayi ticaret bankasi \
    universitesi universitas yayasan",
);

/// Family names that end the names of places more often than those of people.
pub static BUILDINGS: List = List::new("church house temple chapel parish abbey lodge market mill mills works farms");

/// How the compounds that name organisations end, in the languages that write them as one word.
pub const COMPOUND_ENDINGS: [&str; 18] = [
    "gesellschaft",
    "technik",
    "werke",
    "verein",
    "verband",
    "verlag",
    "versicherung",
    "stiftung",
    "handel",
    "schule",
    "zentrum",
    "service",
    "systeme",
    "gruppe",
    "bedrijf",
    "bolaget",
    "banken",
    "maschinenbau",
];

/// What is written where no name is known, with no spaces.
pub static PLACEHOLDERS: List = List::new(
    "none null nil nan unknown unk undefined notavailable notapplicable notgiven notprovided notknown noname tbd tba \
    anonymous unbekannt inconnu desconocido sconosciuto onbekend",
);
