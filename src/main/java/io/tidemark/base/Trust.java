package io.tidemark.base;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Whom TLS connections trust. */
public final class Trust {
    private Trust() {}

    /** Trusts the certificates of {@code TIDEMARK_CA_FILE} as well as the usual ones. Empty if it is not set. */
    public static Optional<SSLContext> withCaFile() {
        return managers().map(Trust::context);
    }

    /** The same, for Vert.x. */
    public static Optional<TrustManagerFactory> managers() {
        return Setting.CA_FILE.value().map(Trust::adding);
    }

    private static SSLContext context(TrustManagerFactory managers) {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, managers.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static TrustManagerFactory adding(String file) {
        try (InputStream pem = Files.newInputStream(Path.of(file))) {
            List<Certificate> trusted =
                    new ArrayList<>(CertificateFactory.getInstance("X.509").generateCertificates(pem));
            TrustManagerFactory managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            managers.init((KeyStore) null);
            trusted.addAll(List.of(((X509TrustManager) managers.getTrustManagers()[0]).getAcceptedIssuers()));
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            for (Certificate certificate : trusted) {
                store.setCertificateEntry("ca" + store.size(), certificate);
            }
            managers.init(store);
            return managers;
        } catch (IOException | GeneralSecurityException e) {
            throw Setting.CA_FILE.invalid("cannot be read (" + e + ")");
        }
    }
}
