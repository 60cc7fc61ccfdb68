//! The formal given names that a familiar one may stand for.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexicon::rows;

/// Beside the table, which is of American names. Each formal name comes before its familiar forms.
const OF_OTHER_COUNTRIES: &str = "\
    alejandro ale alex jandro, alfonso fonso poncho, antonio tono toni tonio tonino toninho, concepcion concha conchita, \
    consuelo chelo, dolores lola loli, eduardo lalo edu dudu, enrique quique kike, ernesto neto, federico fede fico, \
    fernando nando fer, francisco paco pancho curro fran chico, francisca paca paquita, gregorio goyo, \
    guadalupe lupe lupita, guillermo memo guille, ignacio nacho, isabel isa chabela, javier javi, jesus chuy chucho, \
    joaquin quim ximo, jose pepe chepe ze, josefa pepa, juan juanito juancho, luis lucho, manuel manolo manu, \
    mercedes merche meche, montserrat montse, rafael rafa, ramon moncho, roberto beto, alberto beto berto, \
    rosario charo chayo, salvador chava salva, santiago santi, sebastian seba basti, teresa tere, vicente chente, \
    gabriela gabi, joao joaozinho, sebastiao tiao, \
    giuseppe beppe peppe pino, giuseppina pina giusy, giovanni gianni nanni vanni, luigi gigi gino, salvatore toto salvo, \
    francesco franco checco, domenico mimmo, vincenzo enzo, lorenzo renzo enzo, alessandro sandro ale, \
    alessandra sandra, massimiliano max, elisabetta betta, \
    johannes hans hannes jan joop, johann hans, josef sepp jupp pepa, friedrich fritz, heinrich heinz heiner, \
    wilhelm willi willy, wolfgang wolf wolfi, ulrich uli ulli ueli, ulrike uli ulli, ursula uschi ulla, \
    margarete grete gretel, elisabeth liesel lisbeth else elsa sissi, katharina kathi kathe katja, gabriele gabi, \
    susanne susi, andreas andi, matthias matze, maximilian max, nikolaus klaus niko, georg schorsch jorg, rudolf rudi, \
    bernhard bernd, ludwig lutz, brigitte gitte gitti, gertrud trude traudl, cornelia conny, magdalena lena magda, \
    cornelis kees cees, willem wim pim, hendrik henk rik, gerardus gerard gert, petrus piet, jacobus jaap koos, \
    adrianus arie ad, antonius ton toon, theodorus theo, wilhelmina mien wilma, \
    lars lasse, nils nisse, karl kalle, olof olle, jan janne, per pelle, bengt bengan, mikael micke, \
    aleksandr sasha sanya shura, aleksandra sasha ola, aleksey alyosha lyosha lesha, anastasiya nastya, \
    anna anya ania, boris borya, dmitriy dima mitya, ekaterina katya, elena lena, evgeniy zhenya, ivan vanya, \
    irina ira, konstantin kostya, lyudmila lyuda mila, mariya masha, mikhail misha, nadezhda nadya, natalya natasha, \
    nikolay kolya, olga olya, pavel pasha, petr petya, sergey seryozha serezha, svetlana sveta, tatyana tanya, \
    vasiliy vasya, vladimir volodya vova, vyacheslav slava, yuriy yura, darya dasha, grigoriy grisha, \
    katarzyna kasia, malgorzata gosia, joanna asia, barbara basia, agnieszka aga, zofia zosia, jakub kuba, \
    tomasz tomek, piotr piotrek, wojciech wojtek, krzysztof krzysiek, stanislaw staszek, zbigniew zbyszek, jerzy jurek, \
    jan honza janek, istvan pista, laszlo laci, ferenc feri, erzsebet erzsi, zoltan zoli, \
    konstantinos kostas, georgios giorgos, ioannis giannis yannis, dimitrios dimitris, nikolaos nikos, \
    panagiotis panos takis, vasileios vasilis, athanasios thanasis thanos, \
    mohammed mohd md, muhammad mohd md muhd, avraham avi, yosef yossi, binyamin bibi, \
    barry baz bazza, sharon shaz shazza, gary gaz, darren daz, william wm, charles chas, george geo, thomas thos, \
    james jas, john jno, robert robt, joseph jos, samuel saml, richard richd, edward edw, margaret margt";

/// For a folded given name: `bill` gives `william` among others.
pub fn formal_names(familiar: &str) -> impl Iterator<Item = &'static str> + use<> {
    const TABLE: &[u8] = include_bytes!("../../words/nicknames.tsv.gz");
    static FORMAL: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let mut names = HashMap::<_, Vec<_>>::default();
        for (formal, familiar) in rows(TABLE).chain(OF_OTHER_COUNTRIES.split(", ").filter_map(|it| it.split_once(' ')))
        {
            for familiar in familiar.split(' ') {
                let known = names.entry(familiar).or_default();
                if !known.contains(&formal) {
                    known.push(formal);
                }
            }
        }
        names
    });
    FORMAL.get(familiar).into_iter().flatten().copied()
}
