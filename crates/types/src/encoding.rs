//! The character encodings that PostgreSQL names. Those of one byte a character convert to and from UTF-8.

use std::sync::LazyLock;

use Form::{Bytes, Narrow, Utf8, Wide};

use crate::{Error, Result, error, utf8};

/// Its name, another that it goes by, and how it spells characters.
#[derive(Debug, PartialEq, Eq)]
pub struct Encoding(&'static str, &'static str, Form);

#[derive(Debug, PartialEq, Eq)]
enum Form {
    Utf8,
    /// Bytes with no stated meaning, which pass as they are.
    Bytes,
    /// As Latin-1, but for a run of bytes: the first of them, and their characters, with `?` for none.
    Narrow(u8, &'static str),
    /// Up to so many bytes a character. These are known only by name.
    Wide(u8),
}

/// What each byte stands for.
type Characters = [Option<char>; 256];

/// In the order of PostgreSQL's numbers.
#[rustfmt::skip]
static ENCODINGS: &[Encoding] = &[
    Encoding("SQL_ASCII", "", Bytes),
    Encoding("EUC_JP", "", Wide(3)),
    Encoding("EUC_CN", "", Wide(3)),
    Encoding("EUC_KR", "", Wide(3)),
    Encoding("EUC_TW", "", Wide(4)),
    Encoding("EUC_JIS_2004", "", Wide(3)),
    Encoding("UTF8", "unicode", Utf8),
    Encoding("MULE_INTERNAL", "", Wide(4)),
    Encoding("LATIN1", "iso88591", Narrow(0xff, "")),
    Encoding("LATIN2", "iso88592", Narrow(0xa1, "Ą˘Ł¤ĽŚ§¨ŠŞŤŹ\u{ad}ŽŻ°ą˛ł´ľśˇ¸šşťź˝žżŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢßŕáâăäĺćçčéęëěíîďđńňóôőö÷ř\
        ůúűüýţ˙")),
    Encoding("LATIN3", "iso88593", Narrow(0xa1, "Ħ˘£¤?Ĥ§¨İŞĞĴ\u{ad}?Ż°ħ²³´µĥ·¸ışğĵ½?żÀÁÂ?ÄĊĈÇÈÉÊËÌÍÎÏ?ÑÒÓÔĠÖ×ĜÙÚÛÜŬŜßàáâ?äċĉçèéêëìíîï?ñòóôġö÷ĝ\
        ùúûüŭŝ˙")),
    Encoding("LATIN4", "iso88594", Narrow(0xa1, "ĄĸŖ¤ĨĻ§¨ŠĒĢŦ\u{ad}Ž¯°ą˛ŗ´ĩļˇ¸šēģŧŊžŋĀÁÂÃÄÅÆĮČÉĘËĖÍÎĪĐŅŌĶÔÕÖ×ØŲÚÛÜŨŪßāáâãäåæįčéęëėíîīđņōķôõö÷ø\
        ųúûüũū˙")),
    Encoding("LATIN5", "iso88599", Narrow(0xd0, "ĞÑÒÓÔÕÖ×ØÙÚÛÜİŞßàáâãäåæçèéêëìíîïğñòóôõö÷øùúûüış")),
    Encoding("LATIN6", "iso885910", Narrow(0xa1, "ĄĒĢĪĨĶ§ĻĐŠŦŽ\u{ad}ŪŊ°ąēģīĩķ·ļđšŧž―ūŋĀÁÂÃÄÅÆĮČÉĘËĖÍÎÏÐŅŌÓÔÕÖŨØŲÚÛÜÝÞßāáâãäåæįčéęëėíîïðņōóôõöũø\
        ųúûüýþĸ")),
    Encoding("LATIN7", "iso885913", Narrow(0xa1, "”¢£¤„¦§Ø©Ŗ«¬\u{ad}®Æ°±²³“µ¶·ø¹ŗ»¼½¾æĄĮĀĆÄÅĘĒČÉŹĖĢĶĪĻŠŃŅÓŌÕÖ×ŲŁŚŪÜŻŽßąįāćäåęēčéźėģķīļšńņóōõö÷ų\
        łśūüżž’")),
    Encoding("LATIN8", "iso885914", Narrow(0xa1, "Ḃḃ£ĊċḊ§Ẁ©ẂḋỲ\u{ad}®ŸḞḟĠġṀṁ¶ṖẁṗẃṠỳẄẅṡÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏŴÑÒÓÔÕÖṪØÙÚÛÜÝŶßàáâãäåæçèéêëìíîïŵñòóôõöṫø\
        ùúûüýŷ")),
    Encoding("LATIN9", "iso885915", Narrow(0xa4, "€¥Š§š©ª«¬\u{ad}®¯°±²³Žµ¶·ž¹º»ŒœŸ")),
    Encoding("LATIN10", "iso885916", Narrow(0xa1, "ĄąŁ€„Š§š©Ș«Ź\u{ad}źŻ°±ČłŽ”¶·žčș»ŒœŸżÀÁÂĂÄĆÆÇÈÉÊËÌÍÎÏĐŃÒÓÔŐÖŚŰÙÚÛÜĘȚßàáâăäćæçèéêëìíîïđńòóôőöśű\
        ùúûüęț")),
    Encoding("WIN1256", "windows1256", Narrow(0x80, "€پ‚ƒ„…†‡ˆ‰ٹ‹Œچژڈگ‘’“”•–—ک™ڑ›œ\u{200c}\u{200d}ں\u{a0}،¢£¤¥¦§¨©ھ«¬\u{ad}®¯°±²³´µ¶·¸¹؛»¼½¾؟ہءآأؤ\
        إئابةتثجحخدذرزسشصض×طظعغـفقكàلâمنهوçèéêëىيîï\u{64b}\u{64c}\u{64d}\u{64e}ô\u{64f}\u{650}÷\u{651}\
        ù\u{652}ûü\u{200e}\u{200f}ے")),
    Encoding("WIN1258", "windows1258", Narrow(0x80, "€?‚ƒ„…†‡ˆ‰?‹Œ????‘’“”•–—˜™?›œ??Ÿ\u{a0}¡¢£¤¥¦§¨©ª«¬\u{ad}®¯°±²³´µ¶·¸¹º»¼½¾¿ÀÁÂĂÄÅÆÇÈÉÊË\u{300}\
        ÍÎÏĐÑ\u{309}ÓÔƠÖ×ØÙÚÛÜƯ\u{303}ßàáâăäåæçèéêë\u{301}íîïđñ\u{323}óôơö÷øùúûüư₫")),
    Encoding("WIN866", "windows866", Narrow(0x80, "АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯабвгдежзийклмноп░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄\
        ▌▐▀рстуфхцчшщъыьэюяЁёЄєЇїЎў°∙·√№¤■\u{a0}")),
    Encoding("WIN874", "windows874", Narrow(0x80, "€????…???????????‘’“”•–—????????\u{a0}กขฃคฅฆงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรฤลฦวศษสหฬอฮฯะ\u{e31}\
        าำ\u{e34}\u{e35}\u{e36}\u{e37}\u{e38}\u{e39}\u{e3a}????฿เแโใไๅๆ\u{e47}\u{e48}\u{e49}\u{e4a}\u{e4b}\
        \u{e4c}\u{e4d}\u{e4e}๏๐๑๒๓๔๕๖๗๘๙๚๛????")),
    Encoding("KOI8R", "koi8", Narrow(0x80, "─│┌┐└┘├┤┬┴┼▀▄█▌▐░▒▓⌠■∙√≈≤≥\u{a0}⌡°²·÷═║╒ё╓╔╕╖╗╘╙╚╛╜╝╞╟╠╡Ё╢╣╤╥╦╧╨╩╪╫╬©юабцдефгхийклмнопярстужв\
        ьызшэщчъЮАБЦДЕФГХИЙКЛМНОПЯРСТУЖВЬЫЗШЭЩЧЪ")),
    Encoding("WIN1251", "windows1251", Narrow(0x80, "ЂЃ‚ѓ„…†‡€‰Љ‹ЊЌЋЏђ‘’“”•–—?™љ›њќћџ\u{a0}ЎўЈ¤Ґ¦§Ё©Є«¬\u{ad}®Ї°±Ііґµ¶·ё№є»јЅѕїАБВГДЕЖЗИЙКЛМНОПРСТ\
        УФХЦЧШЩЪЫЬЭЮЯабвгдежзийклмнопрстуфхцчшщъыьэюя")),
    Encoding("WIN1252", "windows1252", Narrow(0x80, "€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ")),
    Encoding("ISO_8859_5", "", Narrow(0xa1, "ЁЂЃЄЅІЇЈЉЊЋЌ\u{ad}ЎЏАБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯабвгдежзийклмнопрстуфхцчшщъыьэюя№ёђѓєѕіїј\
        љњћќ§ўџ")),
    Encoding("ISO_8859_6", "", Narrow(0xa1, "???¤???????،\u{ad}?????????????؛???؟?ءآأؤإئابةتثجحخدذرزسشصضطظعغ?????ـفقكلمنهوىي\u{64b}\u{64c}\
        \u{64d}\u{64e}\u{64f}\u{650}\u{651}\u{652}?????????????")),
    Encoding("ISO_8859_7", "", Narrow(0xa1, "‘’£€₯¦§¨©ͺ«¬\u{ad}?―°±²³΄΅Ά·ΈΉΊ»Ό½ΎΏΐΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡ?ΣΤΥΦΧΨΩΪΫάέήίΰαβγδεζηθικλμνξοπρςστυφχψ\
        ωϊϋόύώ?")),
    Encoding("ISO_8859_8", "", Narrow(0xa1, "?¢£¤¥¦§¨©×«¬\u{ad}®¯°±²³´µ¶·¸¹÷»¼½¾????????????????????????????????‗אבגדהוזחטיךכלםמןנסעףפץצקר\
        שת??\u{200e}\u{200f}?")),
    Encoding("WIN1250", "windows1250", Narrow(0x80, "€?‚?„…†‡?‰Š‹ŚŤŽŹ?‘’“”•–—?™š›śťžź\u{a0}ˇ˘Ł¤Ą¦§¨©Ş«¬\u{ad}®Ż°±˛ł´µ¶·¸ąş»Ľ˝ľżŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇ\
        ÓÔŐÖ×ŘŮÚŰÜÝŢßŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙")),
    Encoding("WIN1253", "windows1253", Narrow(0x80, "€?‚ƒ„…†‡?‰?‹?????‘’“”•–—?™?›????\u{a0}΅Ά£¤¥¦§¨©?«¬\u{ad}®―°±²³΄µ¶·ΈΉΊ»Ό½ΎΏΐΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡ?\
        ΣΤΥΦΧΨΩΪΫάέήίΰαβγδεζηθικλμνξοπρςστυφχψωϊϋόύώ?")),
    Encoding("WIN1254", "windows1254", Narrow(0x80, "€?‚ƒ„…†‡ˆ‰Š‹Œ????‘’“”•–—˜™š›œ??Ÿ\u{a0}¡¢£¤¥¦§¨©ª«¬\u{ad}®¯°±²³´µ¶·¸¹º»¼½¾¿ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏĞÑÒ\
        ÓÔÕÖ×ØÙÚÛÜİŞßàáâãäåæçèéêëìíîïğñòóôõö÷øùúûüış")),
    Encoding("WIN1255", "windows1255", Narrow(0x80, "€?‚ƒ„…†‡ˆ‰?‹?????‘’“”•–—˜™?›????\u{a0}¡¢£₪¥¦§¨©×«¬\u{ad}®¯°±²³´µ¶·¸¹÷»¼½¾¿\u{5b0}\u{5b1}\u{5b2}\
        \u{5b3}\u{5b4}\u{5b5}\u{5b6}\u{5b7}\u{5b8}\u{5b9}?\u{5bb}\u{5bc}\u{5bd}־\u{5bf}׀\u{5c1}\u{5c2}\
        ׃װױײ׳״???????אבגדהוזחטיךכלםמןנסעףפץצקרשת??\u{200e}\u{200f}?")),
    Encoding("WIN1257", "windows1257", Narrow(0x80, "€?‚?„…†‡?‰?‹?¨ˇ¸?‘’“”•–—?™?›?¯˛?\u{a0}?¢£¤?¦§Ø©Ŗ«¬\u{ad}®Æ°±²³´µ¶·ø¹ŗ»¼½¾æĄĮĀĆÄÅĘĒČÉŹĖĢĶĪĻŠŃŅ\
        ÓŌÕÖ×ŲŁŚŪÜŻŽßąįāćäåęēčéźėģķīļšńņóōõö÷ųłśūüżž˙")),
    Encoding("KOI8U", "", Narrow(0x80, "─│┌┐└┘├┤┬┴┼▀▄█▌▐░▒▓⌠■∙√≈≤≥\u{a0}⌡°²·÷═║╒ёє╔ії╗╘╙╚╛ґ╝╞╟╠╡ЁЄ╣ІЇ╦╧╨╩╪Ґ╬©юабцдефгхийклмнопярстужв\
        ьызшэщчъЮАБЦДЕФГХИЙКЛМНОПЯРСТУЖВЬЫЗШЭЩЧЪ")),
    Encoding("SJIS", "", Wide(2)),
    Encoding("BIG5", "", Wide(2)),
    Encoding("GBK", "", Wide(2)),
    Encoding("UHC", "", Wide(2)),
    Encoding("GB18030", "", Wide(4)),
    Encoding("JOHAB", "", Wide(3)),
    Encoding("SHIFT_JIS_2004", "", Wide(2)),
];

impl Encoding {
    /// Case and punctuation do not count.
    pub fn named(name: &str) -> Option<&'static Encoding> {
        let letters = |name: &'_ str| name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let wanted = Some(letters(name)).filter(|wanted| !wanted.is_empty())?;
        ENCODINGS.iter().find(|known| letters(known.0) == wanted || known.1 == wanted)
    }

    pub fn numbered(number: i64) -> Option<&'static Encoding> {
        ENCODINGS.get(usize::try_from(number).ok()?)
    }

    pub fn name(&self) -> &'static str {
        self.0
    }

    pub fn number(&self) -> i64 {
        ENCODINGS.iter().take_while(|known| !std::ptr::eq(*known, self)).count() as i64
    }

    /// The most bytes in one character.
    pub fn width(&self) -> u8 {
        match self.2 {
            Utf8 => 4,
            Bytes | Narrow(..) => 1,
            Wide(width) => width,
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<String> {
        let Some(characters) = self.characters()? else { return utf8(bytes).map(str::to_owned) };
        let character = |byte: &u8| match characters[usize::from(*byte)] {
            Some('\0') => {
                Err(error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"{}\": 0x00", self.0))
            }
            known => known.ok_or_else(|| untranslatable(&[*byte], self.0, "UTF8")),
        };
        bytes.iter().map(character).collect()
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let Some(characters) = self.characters()? else { return Ok(text.into()) };
        let byte = |c: char| match u8::try_from(c) {
            Ok(byte) if byte.is_ascii() => Ok(byte),
            _ => (0x80..=u8::MAX)
                .find(|byte| characters[usize::from(*byte)] == Some(c))
                .ok_or_else(|| untranslatable(c.encode_utf8(&mut [0; 4]).as_bytes(), "UTF8", self.0)),
        };
        text.chars().map(byte).collect()
    }

    /// Whether text in it is UTF-8 as it stands. Fails for an encoding that is known only by name.
    pub fn is_utf8(&self) -> Result<bool> {
        self.characters().map(|characters| characters.is_none())
    }

    fn characters(&self) -> Result<Option<&'static Characters>> {
        static TABLES: LazyLock<Vec<Characters>> = LazyLock::new(|| ENCODINGS.iter().map(Encoding::table).collect());
        match self.2 {
            Utf8 | Bytes => Ok(None),
            Narrow(..) => Ok(TABLES.get(self.number() as usize)),
            Wide(_) => Err(Error::unsupported(format_args!("the encoding \"{}\"", self.0))),
        }
    }

    fn table(&self) -> Characters {
        let mut characters = std::array::from_fn(|byte| Some(char::from(byte as u8)));
        if let Narrow(first, run) = self.2 {
            let slots = characters.iter_mut().skip(first.into());
            slots.zip(run.chars()).for_each(|(slot, c)| *slot = Some(c).filter(|c| *c != '?'));
        }
        characters
    }
}

fn untranslatable(bytes: &[u8], from: &str, to: &str) -> Error {
    let shown = Vec::from_iter(bytes.iter().map(|byte| format!("0x{byte:02x}"))).join(" ");
    let message = format!("character with byte sequence {shown} in encoding \"{from}\" has no equivalent in encoding");
    error!(UNTRANSLATABLE_CHARACTER, "{message} \"{to}\"")
}
