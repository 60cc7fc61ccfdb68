//! Taking an address out of its text, and suggestions.

use weir_contact::{suggest_email, tidy_email};

#[test]
fn what_surrounds_an_address_is_left_out() {
    #[rustfmt::skip]
    let texts = [
        " Ada@Example.ORG\r\n", "\u{feff}Ada@example.org\u{a0}", "<Ada@example.org>", "Ada L. <Ada@example.org>",
        "\"L., Ada @ home\" < Ada@example.org >", "MAILTO:Ada@example.org?subject=a@b", "mailto:Ada%40example.org",
        "Ada <mailto:Ada@example.org>", "'Ada@example.org'",
    ];
    for text in texts {
        assert_eq!(tidy_email(text).as_deref(), Some("Ada@example.org"), "{text}");
    }
    assert_eq!(tidy_email("\"a b\"@MÜLLER.de").as_deref(), Some("\"a b\"@müller.de"));
    assert_eq!(tidy_email("A <a@x.org>, B <b@x.org>").as_deref(), Some("A <a@x.org>, B <b@x.org>"));
    for text in ["", "ada", "ada@", "@example.org", "<>", "mailto:", &"a@b".repeat(334)] {
        assert_eq!(tidy_email(text), None, "{text}");
    }
}

#[test]
fn a_mistyped_domain_gets_a_suggestion() {
    #[rustfmt::skip]
    let cases = [
        ("gmail.com", "gmial.com gmai.com gamil.com gnail.com gmaill.com gmal.com gmale.com gmail.con gmail.co gmail.cm gmail.om \
            gmail.c gmail.de gmail.co.uk gmial.con gmial.co gmail,com gmail..com gmail.com. gmailcom gmail @gmail.com gmail.com.com"),
        ("hotmail.com", "hotmial.com hotmal.com homail.com hotnail.com hotmale.com hotmail.co hotmail.cmo"),
        ("hotmail.co.uk", "hotmial.co.uk hotmail.couk hotmail.co.ik"),
        ("yahoo.com", "yaho.com yahooo.com yhaoo.com yahho.com tahoo.com yahoo.cm"),
        ("yahoo.fr", "yaoo.fr"),
        ("outlook.com", "outlok.com outloook.com otulook.com"),
        ("icloud.com", "iclod.com icoud.com iclould.com"),
        ("aol.com", "aoll.com aol.co aol.con"),
        ("comcast.net", "comcat.net comast.net comcast.ner"),
        ("t-online.de", "tonline.de t-onlin.de"),
        ("orange.fr", "oragne.fr"),
        ("example.com", "example.con example.vom example.comm"),
        ("example.org", "example.ogr"),
    ];
    for (meant, typed) in cases {
        for domain in typed.split_whitespace() {
            assert_eq!(suggest_email(&format!("a@{domain}")), Some(format!("a@{meant}")), "{domain}");
        }
    }
}

#[test]
fn a_real_domain_gets_none() {
    let real = "gmail.com ymail.com mail.com email.com gmx.de gmx.at gmx.ch gmx.net gmx.com mail.ru me.com mac.com msn.com \
        aim.com aol.de live.ca live.cn live.nl yahoo.ca yahoo.cn yahoo.co.jp yahoo.com.br hotmail.ch hotmail.ca outlook.cl \
        foxmail.com earthling.net hushmail.com cloud.com web.de web.com online.de range.fr orange.es carter.net horizon.net att.com \
        proton.me protonmail.ch yandex.ua yandex.com freenet.am example.co example.cm example.om example.ne mail.gmail.org \
        [192.0.2.1]";
    for domain in real.split_whitespace() {
        assert_eq!(suggest_email(&format!("a@{domain}")), None, "{domain}");
    }
}
